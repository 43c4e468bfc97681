"""How the claims of one bundle differ from those of another. Everything here is safe to show."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import msgspec

from ..gates.plectis.rows import admits_private_material
from ..jsonio import Json, finite, objects, strings
from ..privacy import redact
from ..storage import sha256
from ..wording import counted
from .check import Inspection
from .result import RowReview

_PLECTIS_LABELS = ("sufficiency_label", "faithfulness_label")
_PLECTIS_SCORE = "replacement_model_approximation_score"


class ClaimSnapshot(msgspec.Struct, frozen=True, omit_defaults=True):
    """One claim as a reviewer saw it. A sign-off stores these, so a new field needs a default."""

    id: str
    wording: str = ""
    limits: str = ""
    scope: dict[str, str] = {}
    components: dict[str, str] = {}
    figures: dict[str, str] = {}  # the main one first
    level: str = ""
    declared_level: str = ""
    gates: dict[str, str] = {}
    # These two catch what the fields above round off, redact or leave out.
    evidence_digest: str = ""  # of the files that it cites
    entry_digest: str = ""  # of its whole entry in the bundle


class Section(StrEnum):
    """In the order in which changes are listed."""

    WORDING = "wording"
    LIMITS = "limits"
    LEVEL = "level"
    SCOPE = "scope"
    COMPONENTS = "components"
    GATES = "gates"
    FIGURES = "figures"
    OTHER = "other"


class FieldChange(NamedTuple):
    section: Section
    name: str  # within the section; empty for the wording, the limits and the level
    old: str | None  # None where that side lacks the field
    new: str | None

    @property
    def label(self) -> str:
        if self.section is Section.GATES:
            return f"{self.name} gate"
        return self.name or self.section.value

    def __str__(self) -> str:
        return f"{self.label}: {self.old or '(none)'} → {self.new or '(none)'}"


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    UNKNOWN = "may have changed"  # the old side is a record that did not keep the claim


class ClaimChange(NamedTuple):
    """For an added or a removed claim, `fields` has its wording, its limits and its level."""

    id: str
    kind: ChangeKind
    fields: tuple[FieldChange, ...] = ()
    row: int | None = None  # its place among the new claims; None if it was removed
    is_partial: bool = False  # more may have changed than `fields` says

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "change": self.kind.value,
            "partial": self.is_partial,
            "fields": [field._asdict() for field in self.fields],
        }


def snapshots(inspection: Inspection) -> list[ClaimSnapshot]:
    """One for each row of the review, in its order."""
    judgement = inspection.judgement
    if not inspection.review.rows:
        return []
    document, key = judgement.rows_at
    entries = judgement.documents[document][key]
    found = []
    for judged, row in zip(judgement.rows, inspection.review.rows, strict=True):
        entry = entries[judged.number]
        # A Plectis row cites the list that it stands in, which changes with any other row.
        cited = {path: inspection.digests.get(path) for path in judged.cited if path != document}
        snapshot = _snapshot(row, entry if isinstance(entry, dict) else {})
        found.append(
            msgspec.structs.replace(
                snapshot, evidence_digest=_digest(cited), entry_digest=_digest(entry)
            )
        )
    return found


def changes(old: Sequence[ClaimSnapshot], new: Sequence[ClaimSnapshot]) -> list[ClaimChange]:
    """Claims are matched by id. Those that are alike are left out, and removed ones come last."""
    before, after = _by_id(old), _by_id(new)
    found = []
    for row, (key, claim) in enumerate(after.items()):
        if key not in before:
            fields = _differences({}, _outline(claim))
            found.append(ClaimChange(redact(claim.id), ChangeKind.ADDED, fields, row))
        elif before[key] != claim:
            fields = _changed_fields(before[key], claim)
            found.append(ClaimChange(redact(claim.id), ChangeKind.CHANGED, fields, row))
    for key, claim in before.items():
        if key not in after:
            fields = _differences(_outline(claim), {})
            found.append(ClaimChange(redact(claim.id), ChangeKind.REMOVED, fields))
    return found


def changes_summary(found: Sequence[ClaimChange], claims_now: int) -> str:
    """Such as `1 changed, 1 added, 3 unchanged`."""
    counts = Counter(change.kind for change in found)
    parts = [f"{counts[kind]:,} {kind}" for kind in ChangeKind if counts[kind]]
    unchanged = claims_now - sum(change.row is not None for change in found)
    return ", ".join([*parts, f"{unchanged:,} unchanged"])


def _snapshot(row: RowReview, entry: Json) -> ClaimSnapshot:
    snapshot = ClaimSnapshot(
        row.replay_id, figures=dict(_figures(row, entry)), level=row.level_text, gates=row.gates
    )
    claim = row.claim
    if claim is None:
        return msgspec.structs.replace(snapshot, components=_plectis_parts(entry))
    return msgspec.structs.replace(
        snapshot,
        wording=claim.wording,
        limits=claim.limits,
        scope={"kind": claim.kind, **claim.scope},
        components=claim.parts,
        declared_level=claim.declared_level or "",
    )


def _plectis_parts(entry: Json) -> dict[str, str]:
    parts = {"features": " ".join(map(redact, strings(entry.get("sparse_feature_ids"))))}
    graph = _digest([entry.get("graph_nodes"), entry.get("graph_edges")])
    parts["graph"] = f"{counted(len(objects(entry.get('graph_edges'))), 'edge')}, {_short(graph)}"
    if admits_private_material(entry):
        return parts
    for key in _PLECTIS_LABELS:
        if isinstance(entry.get(key), str):
            parts[key] = redact(entry[key])
    return parts


def _figures(row: RowReview, entry: Json) -> Iterator[tuple[str, str]]:
    numbers: Json = {}
    if row.passport:
        passport = row.passport
        for name in sorted(passport.figures, key=lambda name: name != passport.main_figure):
            numbers[name] = passport.figures[name].value
        numbers["pairs"] = passport.pairs or None
    numbers |= row.graph or {}
    numbers["declared score"] = entry.get(_PLECTIS_SCORE)
    for name, value in numbers.items():
        if finite(value) is not None:
            yield redact(name), f"{value:,}" if isinstance(value, int) else f"{value:z.3f}"


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())


def _by_id(claims: Sequence[ClaimSnapshot]) -> dict[tuple[str, int], ClaimSnapshot]:
    """A blocked bundle may repeat an id."""
    seen: Counter[str] = Counter()
    keyed = {}
    for claim in claims:
        keyed[claim.id, seen[claim.id]] = claim
        seen[claim.id] += 1
    return keyed


_Fields = Mapping[tuple[Section, str], str]


def _outline(claim: ClaimSnapshot) -> _Fields:
    return {
        (Section.WORDING, ""): claim.wording,
        (Section.LIMITS, ""): claim.limits,
        (Section.LEVEL, ""): claim.level,
    }


def _fields(claim: ClaimSnapshot) -> _Fields:
    fields = {**_outline(claim), (Section.LEVEL, "declared level"): claim.declared_level}
    tables = {
        Section.SCOPE: claim.scope,
        Section.COMPONENTS: claim.components,
        Section.GATES: claim.gates,
        Section.FIGURES: claim.figures,
    }
    for section, table in tables.items():
        fields |= {(section, name): text for name, text in table.items()}
    return fields


def _changed_fields(old: ClaimSnapshot, new: ClaimSnapshot) -> tuple[FieldChange, ...]:
    fields = _differences(_fields(old), _fields(new))
    if old.evidence_digest != new.evidence_digest:
        fields += (_digest_change("cited files", old.evidence_digest, new.evidence_digest),)
    if not fields:
        fields = (_digest_change("other fields", old.entry_digest, new.entry_digest),)
    return fields


def _digest_change(name: str, old: str, new: str) -> FieldChange:
    return FieldChange(Section.OTHER, name, _short(redact(old)), _short(new))


def _short(digest: str) -> str:
    return digest[: len("sha256:") + 12]


def _differences(old: _Fields, new: _Fields) -> tuple[FieldChange, ...]:
    """The old side may come from a record that anyone wrote, so it is redacted here."""
    found = []
    for section, name in {**new, **old}:
        before, after = old.get((section, name), ""), new.get((section, name), "")
        if before != after:
            found.append(FieldChange(section, redact(name), redact(before) or None, after or None))
    return tuple(sorted(found, key=lambda field: list(Section).index(field.section)))
