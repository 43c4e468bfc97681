"""Holds a table to the pairs of its prompt file, so that no pair is dropped off the record."""

from collections import Counter
from collections.abc import Mapping

from ..claims.claim import Claim, Record
from ..claims.prompts import PAIR_ID, SEED, SPLIT, PromptSet, Split
from ..evidence.measurements import Measurements, rows_by_label
from ..privacy import quote

_ANY_SPLIT = "any"  # in `Record.planned_pairs`, where the prompt file states no split
_HOW_TO_DROP = "list dropped pairs in `exclusions`"


def planned_counts(claim: Claim, prompts: PromptSet) -> dict[str, int]:
    """How many pairs a table must hold in each split. It is all that is stored of private prompts."""
    pairs = prompts.without(claim.exclusions)
    if prompts.states_splits:
        return dict(Counter(pair.split.value for pair in pairs))
    # Where only the table has ids, an exclusion names a pair that the file cannot point to.
    unplaced = () if prompts.names_pairs else set(prompts.unknown(claim.exclusions))
    return {_ANY_SPLIT: len(pairs) - len(unplaced)}


def public_pairs_fault(
    claim: Claim, record: Record, table: Measurements, prompts: PromptSet
) -> str | None:
    if not shares_ids(table, prompts):
        return _count_fault(table, planned_counts(claim, prompts), record)
    planned = {pair.id: pair.split.value for pair in prompts.without(claim.exclusions)}
    found = table.split_by_id
    if SPLIT not in table.labels and found.keys() == planned.keys():
        return None  # every pair is there, and is graded as discovery
    if not prompts.states_splits and Split.HOLDOUT in found.values():
        return "the table has held-out pairs, and the prompt file no `split` to say which they are"
    if not record.measured:  # a whole split may be yet to come
        present = set(found.values())
        planned = {pair: split for pair, split in planned.items() if split in present}
    odd = {pair for pair, _ in found.items() ^ planned.items()}
    if not odd:
        return None
    return (
        "the table's pairs and splits are not the prompt file's, "
        f"as at pair {quote(min(odd))}; {_HOW_TO_DROP}"
    )


def private_pairs_fault(record: Record, table: Measurements) -> str | None:
    if not record.planned_pairs:
        return None
    return _count_fault(table, record.planned_pairs, record)


def shares_ids(table: Measurements, prompts: PromptSet) -> bool:
    """Whether the table calls its pairs what the prompt file calls them."""
    ids = set(table.labels.get(PAIR_ID, ()))
    return bool(ids) and (prompts.names_pairs or any(pair.is_among(ids) for pair in prompts.pairs))


def _count_fault(table: Measurements, planned: Mapping[str, int], record: Record) -> str | None:
    fault = _miscount(table, planned, record)
    if fault is None or SEED not in table.labels or PAIR_ID in table.labels:
        return fault
    # Without ids, a pair's repeats cannot be told apart, so each seed must hold every pair.
    for rows in rows_by_label(table.labels[SEED]).values():
        fault = _miscount(table.select(rows), planned, record)
        if fault:
            return f"under one seed, {fault}"
    return None


def _miscount(table: Measurements, planned: Mapping[str, int], record: Record) -> str | None:
    found = Counter(table.split_by_id.values() if PAIR_ID in table.labels else table.split_of_each)
    if SPLIT not in table.labels and found.total() == sum(planned.values()):
        return None
    if _ANY_SPLIT in planned:
        counts = {"pairs": (found.total(), planned[_ANY_SPLIT])}
    else:
        counts = {f"{split} pairs": (found[split], planned.get(split, 0)) for split in Split}
    for subject, (has, needs) in counts.items():
        is_yet_to_come = has == 0 and not record.measured
        if has != needs and not is_yet_to_come:
            fault = f"the table has {has:,} {subject}, and the prompt file {needs:,}"
            return f"{fault}; {_HOW_TO_DROP}" if has < needs else fault
    return None
