"""Pairs that would count as new evidence, though they only repeat another pair's tokens."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..claims.prompts import Pair
from ..errors import InputError
from ..models.tokens import CHANGED, TokenPair
from ..protocols import thresholds

Ids = tuple[int, ...]


def refuse_disguised_repeats(
    pairs: Sequence[Pair], tokens: Mapping[int, TokenPair], file: str
) -> None:
    """An exact copy within a split is allowed, since grading counts it once."""
    by_clean: dict[Ids, Pair] = {}
    by_prompts: dict[tuple[Ids, Ids], Pair] = {}
    for pair in pairs:
        own = tokens[pair.number]
        same_clean = by_clean.setdefault(own.clean, pair)
        same_prompts = by_prompts.setdefault((own.clean, own.corrupt), pair)
        mirror = by_prompts.get((own.corrupt, own.clean))
        if same_clean.split != pair.split:
            cause = (
                f"the clean prompt of pair {pair.number} is in both splits: "
                f"pair {same_clean.number} has the same tokens"
            )
        elif mirror and mirror.split != pair.split:
            cause = (
                f"pair {pair.number} is in both splits: "
                f"pair {mirror.number} is the same, with clean and corrupt exchanged"
            )
        elif _answers(tokens[same_prompts.number]) != _answers(own):
            cause = (
                f"pair {pair.number} has the prompts of pair {same_prompts.number} with other "
                "answers, so it is no new pair. List them all in one pair's `answers` and "
                "`distractors`"
            )
        else:
            continue
        raise InputError(file, cause, pair.line)


def count_unlike(pairs: Iterable[TokenPair]) -> int:
    """How many of the pairs are no near copy of an earlier one, up to what a stable claim needs."""
    unlike: list[TokenPair] = []
    for pair in pairs:
        if not any(_is_near_copy(pair, other) for other in unlike):
            unlike.append(pair)
        if len(unlike) == thresholds.STABLE_UNLIKE_PAIRS:
            break
    return len(unlike)


def _is_near_copy(pair: TokenPair, other: TokenPair) -> bool:
    """Such as one sentence under two list numbers."""
    if _answers(pair) != _answers(other) or _change(pair) != _change(other):
        return False
    shared = Counter(pair.clean) & Counter(other.clean)
    return shared.total() >= thresholds.NEAR_COPY_SHARE * max(len(pair.clean), len(other.clean))


def _change(pair: TokenPair) -> list[tuple[int, int]]:
    return [(pair.clean[at], pair.corrupt[at]) for at in pair.indexes(CHANGED)]


def _answers(pair: TokenPair) -> tuple[set[int], set[int]]:
    return set(pair.answers), set(pair.distractors)
