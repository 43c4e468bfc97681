"""A table as a bundle may hold it: less its excluded pairs, and with private labels numbered."""

from collections.abc import Sequence

from ..claims.claim import Claim, Scope
from ..claims.prompts import PAIR_ID, SEED, SPLIT, TEMPLATE, PromptSet, numbered_id
from ..claims.quoting import quote_name
from ..errors import InputError
from ..evidence.measurements import DIRECTION_LABEL, Measurements
from ..gates.planned_pairs import shares_ids
from ..privacy import quote
from ..records import column_name

_OUR_CELLS = {DIRECTION_LABEL: {"noise", "denoise"}}


def without_exclusions(
    table: Measurements, claim: Claim, prompts: PromptSet | None
) -> Measurements:
    if not claim.exclusions:
        return table
    subject = f"claim {quote(claim.id)}"
    if PAIR_ID not in table.labels:
        cause = f"has no `pair_id`, so the exclusions of {subject} cannot be applied"
        raise InputError(table.file, cause)
    ids = table.labels[PAIR_ID]
    excluded = set(claim.exclusions)
    if prompts and shares_ids(table, prompts):
        unplaced = set(prompts.unknown(claim.exclusions)).difference(ids)
        for pair in prompts.pairs:
            if pair.is_among(excluded):
                excluded |= {pair.id, numbered_id(pair.number)}
    else:
        # With no prompt file, the author may have left the pair out of the table already.
        unplaced = excluded.difference(ids) if prompts else set()
    if unplaced:
        cause = f"{subject} excludes {quote_name(min(unplaced))}, which is not a `pair_id` here"
        raise InputError(table.file, cause)
    kept = [row for row, pair in enumerate(ids) if pair not in excluded]
    if not kept:
        raise InputError(table.file, f"{subject} excludes every pair")
    return table.select(kept)


def labels_kept(table: Measurements, scope: Scope) -> list[str]:
    """The label columns that are published in the author's own words."""
    listed = set(map(column_name, scope.public_labels))
    return [name for name in table.labels if scope.pairs_public or name in listed]


def published(table: Measurements, scope: Scope, prompts: PromptSet | None) -> Measurements:
    if scope.pairs_public:
        return table
    if prompts and shares_ids(table, prompts):
        _refuse_other_pairs(table, prompts)
    kept = {SPLIT, *labels_kept(table, scope)}
    labels = {}
    for number, (name, cells) in enumerate(table.labels.items(), 1):
        if name in kept or set(cells) <= _OUR_CELLS.get(name, set()):
            labels[name] = cells
        elif name == PAIR_ID:
            labels[name] = _numbered_ids(cells, prompts)
        else:
            safe_name = name if name in (TEMPLATE, SEED) else f"label_{number}"
            labels[safe_name] = _numbered(cells, f"{safe_name}-")
    return Measurements(table.file, table.values, labels)


def _refuse_other_pairs(table: Measurements, prompts: PromptSet) -> None:
    """The gates will not see these prompts, so only packing can compare them pair by pair."""
    splits = {numbered_id(pair.number): pair.split for pair in prompts.pairs}
    splits |= {pair.id: pair.split for pair in prompts.pairs}
    compares_splits = prompts.states_splits and SPLIT in table.labels
    for name, split in table.split_by_id.items():
        if name not in splits:
            cause = "which the prompt file does not have"
        elif compares_splits and split != splits[name]:
            cause = f"as {split}, where the prompt file has it as {splits[name]}"
        else:
            continue
        raise InputError(table.file, f"has the pair {quote_name(name)}, {cause}")


def _numbered(cells: Sequence[str], prefix: str) -> list[str]:
    names = {cell: f"{prefix}{number}" for number, cell in enumerate(dict.fromkeys(cells), 1)}
    return [names[cell] for cell in cells]


def _numbered_ids(ids: Sequence[str], prompts: PromptSet | None) -> list[str]:
    """By their place in the prompt file, so that a reviewer who has it can replay them."""
    by_id = {pair.id: numbered_id(pair.number) for pair in prompts.pairs} if prompts else {}
    by_id |= {name: name for name in by_id.values()}
    if all(name in by_id for name in ids):
        return [by_id[name] for name in ids]
    return _numbered(ids, "row#")
