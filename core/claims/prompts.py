"""Pairs of a clean and a corrupt prompt."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ..storage import sha256
from ..wording import counted
from .quoting import is_sentence

PAIR_ID, SPLIT, TEMPLATE, SEED = "pair_id", "split", "template", "seed"

Prompt = str | tuple[int, ...]  # text, or token ids
Token = str | int


class Split(StrEnum):
    DISCOVERY = "discovery"  # the pairs on which the claim was found
    HOLDOUT = "holdout"  # the pairs kept back to test it


_SPLIT_SPELLINGS = {
    **dict.fromkeys(("discovery", "train"), Split.DISCOVERY),
    **dict.fromkeys(("holdout", "heldout", "test", "validation"), Split.HOLDOUT),
}


def read_split(text: str) -> Split | None:
    return _SPLIT_SPELLINGS.get(re.sub(r"[\s_-]", "", text.lower()))


def numbered_id(number: int) -> str:
    """What a pair is called in a bundle whose prompts, and so its ids, are private."""
    return f"pair#{number}"


class Pair(NamedTuple):
    number: int  # from 1, in the file's order
    line: int | None
    id: str
    split: Split
    clean: Prompt
    corrupt: Prompt | None
    answers: tuple[Token, ...]
    distractors: tuple[Token, ...]
    positions: Mapping[str, int | str]  # by name: a token's index, or its text
    labels: Mapping[str, str]

    @property
    def id_in_messages(self) -> str:
        return numbered_id(self.number) if is_sentence(self.id) else self.id

    def public_id(self, ids_are_public: bool) -> str:
        return self.id if ids_are_public else numbered_id(self.number)

    def is_among(self, ids: Collection[str]) -> bool:
        return self.id in ids or numbered_id(self.number) in ids


@dataclass(frozen=True, repr=False)
class PromptSet:
    file: str
    data: bytes  # in UTF-8 with plain line ends, so that the digest does not depend on the editor
    pairs: tuple[Pair, ...]
    names_pairs: bool  # the file gives ids of its own
    states_splits: bool

    def __repr__(self) -> str:
        """Holds no prompt, since a notebook saves what it shows."""
        return f"<PromptSet of {counted(len(self.pairs), 'pair')}, {self.digest}>"

    @property
    def digest(self) -> str:
        return sha256(self.data)

    def without(self, exclusions: Collection[str]) -> list[Pair]:
        excluded = set(exclusions)
        return [pair for pair in self.pairs if not pair.is_among(excluded)]

    def unknown(self, exclusions: Collection[str]) -> list[str]:
        known = {name for pair in self.pairs for name in (pair.id, numbered_id(pair.number))}
        return [name for name in exclusions if name not in known]

    def texts(self) -> set[str]:
        """Every prompt, for the guard against leaks."""
        prompts = {prompt for pair in self.pairs for prompt in (pair.clean, pair.corrupt) if prompt}
        return {
            prompt if isinstance(prompt, str) else " ".join(map(str, prompt)) for prompt in prompts
        }
