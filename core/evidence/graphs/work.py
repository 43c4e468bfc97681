"""The work that a person does on a graph: pins, supernodes, labels and notes.

`Work` names nodes as the file does, so a name that matches no node is still there when the work is saved.
`Annotations` is the same work with the names looked up.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...jsonio import Json
from ..node_kinds import FEATURE
from .nodes import Node


class Work(msgspec.Struct, frozen=True):
    pins: tuple[str, ...] = ()
    supernodes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each is a title and its members
    labels: dict[str, str] = {}
    notes: dict[str, str] = {}

    def drops_any_of(self, earlier: Work) -> bool:
        """Whether saving this in place of `earlier` would remove or change some of it."""
        return not self._entries() >= earlier._entries()

    def _entries(self) -> set[tuple[str, ...]]:
        entries: set[tuple[str, ...]] = {("pin", name) for name in self.pins}
        entries |= {("member", title, name) for title, names in self.supernodes for name in names}
        entries |= {("label", *item) for item in self.labels.items()}
        return entries | {("note", *item) for item in self.notes.items()}


class Annotations(NamedTuple):
    metadata: Json
    pins: list[int]
    supernodes: list[tuple[str, list[int]]]
    unmatched_pins: list[str]
    labels: dict[int, str]
    node_notes: dict[int, str]


class WorkEditor:
    """Looks up and changes the work on one graph's nodes. Each change returns new work."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes

    def annotations(self, work: Work, metadata: Json) -> Annotations:
        members = [name for _, names in work.supernodes for name in names]
        unmatched = [name for name in (*work.pins, *members) if name not in self._by_name]
        return Annotations(
            metadata=metadata,
            pins=self._named(work.pins),
            supernodes=[(title, self._named(names)) for title, names in work.supernodes],
            unmatched_pins=list(dict.fromkeys(unmatched)),
            labels=self._labels(work),
            node_notes={
                node: text for name, text in work.notes.items() for node in self._named([name])
            },
        )

    def pin(self, work: Work, node: int) -> Work:
        if node in self._named(work.pins):
            return work
        return replace(work, pins=(*work.pins, self._nodes[node].id))

    def unpin(self, work: Work, node: int) -> Work:
        return replace(work, pins=self._without(work.pins, node))

    def group(self, work: Work, node: int, title: str) -> Work:
        """Move the node to the supernode with this title, or with no title to none."""
        supernodes = []
        for old_title, names in work.supernodes:
            remaining = self._without(names, node)
            if remaining or not names:
                supernodes.append((old_title, remaining))
        if title:
            titles = [each for each, _ in supernodes]
            if title not in titles:
                titles.append(title)
                supernodes.append((title, ()))
            place = titles.index(title)
            supernodes[place] = (title, (*supernodes[place][1], self._nodes[node].id))
            work = self.pin(work, node)  # Neuronpedia draws only the members that are pinned
        return replace(work, supernodes=tuple(supernodes))

    def label(self, work: Work, feature: int, text: str) -> Work:
        """With no text, the feature has the label that its node carries."""
        labels = {}
        shared: dict[str, str] = {}  # for the other features that a removed key covered
        for key, old_text in work.labels.items():
            labelled = self._by_label_key.get(key, [])
            if feature in labelled:
                shared |= {
                    self._label_key(other): old_text for other in labelled if other != feature
                }
            else:
                labels[key] = old_text
        labels = shared | labels
        if text:
            labels[self._label_key(feature)] = text
        return replace(work, labels=labels)

    def note(self, work: Work, node: int, text: str) -> Work:
        notes = {name: old for name, old in work.notes.items() if node not in self._named([name])}
        if text:
            notes[self._nodes[node].id] = text
        return replace(work, notes=notes)

    def _named(self, names: Iterable[str]) -> list[int]:
        found = (node for name in names for node in self._by_name.get(name, []))
        return list(dict.fromkeys(found))

    def _without(self, names: tuple[str, ...], node: int) -> tuple[str, ...]:
        """A name that stands for other nodes too gives way to their ids."""
        kept = []
        for name in names:
            named = self._named([name])
            if node in named:
                kept += [self._nodes[other].id for other in named if other != node]
            else:
                kept.append(name)
        return tuple(kept)

    def _labels(self, work: Work) -> dict[int, str]:
        matches = [(self._by_label_key.get(key, []), text) for key, text in work.labels.items()]
        matches.sort(key=lambda match: -len(match[0]))  # the narrowest key has the last word
        return {feature: text for features, text in matches for feature in features if text}

    def _label_key(self, feature: int) -> str:
        """Neuronpedia's key, unless the feature has no number or shares that key with another."""
        node = self._nodes[feature]
        key = _neuronpedia_key(node)
        return key if self._by_label_key.get(key) == [feature] else node.id

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        by_alias = defaultdict(list)
        for number, node in enumerate(self._nodes):
            if node.alias is not None:
                by_alias[node.alias].append(number)
        return dict(by_alias) | {node.id: [number] for number, node in enumerate(self._nodes)}

    @cached_property
    def _by_label_key(self) -> dict[str, list[int]]:
        """circuit-tracer's viewer keys a label by the feature's number alone, so it covers every position."""
        by_id = {}
        by_number = defaultdict(list)
        by_neuronpedia_key = defaultdict(list)
        for number, node in enumerate(self._nodes):
            if node.kind != FEATURE:
                continue
            by_id[node.id] = [number]
            if node.feature is not None:
                by_number[str(node.feature)].append(number)
                by_neuronpedia_key[_neuronpedia_key(node)].append(number)
        return dict(by_number) | by_id | dict(by_neuronpedia_key)


def _neuronpedia_key(node: Node) -> str:
    return f"{node.layer}_{node.feature}_{node.position}"
