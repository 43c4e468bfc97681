"""A table as a bundle may hold it. With private prompts, only the labels that the author lists are published."""

from collections import Counter
from collections.abc import Sequence

from ..claims.claim import Claim, Scope
from ..claims.prompts import PAIR_ID, SEED, SPLIT, TEMPLATE, PromptSet, numbered_id
from ..errors import InputError
from ..evidence.measurements import DIRECTION_LABEL, Measurements
from ..gates.recompute import ANY_SPLIT
from ..privacy import quote
from ..records import column_name

_OURS = {DIRECTION_LABEL: {"noise", "denoise"}}


def without_exclusions(
    table: Measurements, claim: Claim, prompts: PromptSet | None
) -> Measurements:
    if not claim.exclusions:
        return table
    if PAIR_ID not in table.labels:
        raise InputError(
            table.file,
            f"has no `pair_id`, so the exclusions of claim {quote(claim.id)} cannot be applied",
        )
    excluded = set(claim.exclusions)
    if prompts:
        for unknown in set(prompts.unknown(claim.exclusions)) - set(table.labels[PAIR_ID]):
            raise InputError(
                table.file,
                f"claim {quote(claim.id)} excludes {quote(unknown)}, which is not a pair",
            )
        excluded |= {pair.id for pair in prompts.pairs if pair.is_among(excluded)}
    kept = [row for row, pair in enumerate(table.labels[PAIR_ID]) if pair not in excluded]
    if not kept:
        raise InputError(table.file, f"claim {quote(claim.id)} excludes every pair")
    return table.select(kept)


def planned_pairs(claim: Claim, prompts: PromptSet | None) -> dict[str, int]:
    """Public prompts speak for themselves."""
    if prompts is None or claim.scope.pairs_public:
        return {}
    pairs = prompts.without(claim.exclusions)
    return (
        dict(Counter(pair.split.value for pair in pairs))
        if prompts.states_splits
        else {ANY_SPLIT: len(pairs)}
    )


def published(table: Measurements, scope: Scope, prompts: PromptSet | None) -> Measurements:
    if scope.pairs_public:
        return table
    listed = {SPLIT, *map(column_name, scope.public_labels)}
    labels = {}
    for number, (name, cells) in enumerate(table.labels.items(), 1):
        if name == PAIR_ID:
            numbered = _numbered_ids(table, prompts)
            labels[name] = cells if name in listed else numbered
        elif name in listed or set(cells) <= _OURS.get(name, set()):
            labels[name] = cells
        else:
            safe_name = name if name in (TEMPLATE, SEED) else f"label_{number}"
            labels[safe_name] = _numbered(cells, f"{safe_name}-")
    return Measurements(table.file, table.values, labels)


def _numbered(cells: Sequence[str], prefix: str) -> list[str]:
    names = {cell: f"{prefix}{number}" for number, cell in enumerate(dict.fromkeys(cells), 1)}
    return [names[cell] for cell in cells]


def _numbered_ids(table: Measurements, prompts: PromptSet | None) -> list[str]:
    """By their place in the prompt file, so that a reviewer who has it can replay them."""
    ids = table.labels[PAIR_ID]
    by_id = {pair.id: numbered_id(pair.number) for pair in prompts.pairs} if prompts else {}
    by_id |= {name: name for name in by_id.values()}
    strangers = [name for name in ids if name not in by_id]
    if strangers and prompts and prompts.names_pairs:
        raise InputError(
            table.file,
            f"has the pair {quote(strangers[0][:40])}, which the prompt file does not have",
        )
    return _numbered(ids, "row#") if strangers else [by_id[name] for name in ids]
