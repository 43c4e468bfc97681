"""Refuses a table whose rows are not, each, one pair under one claim."""

import re
from collections.abc import Sequence

import numpy as np

from ..claims.prompts import PAIR_ID, SEED, SPLIT, TEMPLATE, read_split
from ..errors import InputError
from ..privacy import quote
from .measurements import PARTIAL_RUNS, Floats, Measurements, Run

_SUMMARY_WORD = re.compile(
    r"(grand total|totals?|sum|mean|average|avg|median|std|sd|overall):*", re.IGNORECASE
)
_SUMMARY_ROWS = 4  # how many may stand below the pairs: a mean, a spread and the like
_LEAST_SPREAD = 1e-3  # a hundred times the margin within which a row is taken for a summary
_PAIR_LABELS = (PAIR_ID, SPLIT, TEMPLATE, SEED)
_COMPONENT_COLUMNS = (
    "layer",
    "head",
    "component",
    "candidate",
    "node",
    "edge",
    "neuron",
    "feature",
)


def checked(table: Measurements, lines: Sequence[int]) -> Measurements:
    """The table, with its splits under our names."""
    _refuse_named_summaries(table, lines)
    _refuse_computed_summaries(table, lines)
    _refuse_empty_labels(table, lines)
    if SPLIT in table.labels:
        table = Measurements(
            table.file, table.values, {**table.labels, SPLIT: _splits(table, lines)}
        )
    _refuse_pooled_candidates(table)
    _refuse_repeated_pairs(table, lines)
    return table


def _refuse_named_summaries(table: Measurements, lines: Sequence[int]) -> None:
    if len(table) <= 2:
        return
    first_column = next(iter(table.labels.values()), ())
    for cells in (first_column, table.labels.get(PAIR_ID, ())):
        for word in filter(_SUMMARY_WORD.fullmatch, dict.fromkeys(cells)):
            if cells.count(word) == 1:
                cause = f"the row {quote(word)} sums up the others, and is not a pair; delete it"
                raise InputError(table.file, cause, lines[cells.index(word)])


def _refuse_computed_summaries(table: Measurements, lines: Sequence[int]) -> None:
    """A row near the end that sums up those above it, or a first row that sums up the rest."""
    runs = np.column_stack([table[each] for each in table.values if each.run not in PARTIAL_RUNS])
    near_the_end = range(max(len(table) - _SUMMARY_ROWS, 0), len(table))
    places = [(row, slice(row)) for row in near_the_end] + [(0, slice(1, None))]
    for row, others in places:
        clean = table[Run.CLEAN][others]
        if len(clean) < 3 or not np.ptp(clean):
            continue
        values, rest = runs[row], runs[others]
        totals = rest.sum(axis=0)
        for name, summary in (("total", totals), ("mean", totals / len(rest))):
            if np.allclose(values, summary, rtol=1e-5, atol=1e-5) and _varies(rest):
                cause = f"this row is the {name} of the others, not a pair; delete it"
                raise InputError(table.file, cause, lines[row])


def _varies(runs: Floats) -> bool:
    """`runs` is [row, column]. Where they are nearly constant, any row is as good as their mean."""
    scale = 1 + np.abs(runs).max(axis=0)
    return bool((np.ptp(runs, axis=0) > _LEAST_SPREAD * scale).any())


def _refuse_empty_labels(table: Measurements, lines: Sequence[int]) -> None:
    for name in _PAIR_LABELS:
        for line, cell in zip(lines, table.labels.get(name, ()), strict=False):
            if cell.lower() in ("", "nan"):
                cause = f"the cell in column {quote(name)} is {'NaN' if cell else 'empty'}"
                raise InputError(table.file, cause, line)


def _splits(table: Measurements, lines: Sequence[int]) -> list[str]:
    cells = table.labels[SPLIT]
    splits = {}
    for cell in dict.fromkeys(cells):
        split = read_split(cell)
        if split is None:
            raise InputError(
                table.file, "`split` is neither discovery nor holdout", lines[cells.index(cell)]
            )
        splits[cell] = split.value
    return [splits[cell] for cell in cells]


def _refuse_pooled_candidates(table: Measurements) -> None:
    """A sweep's table holds the same pairs once for each candidate, and their mean describes none."""
    varying = [
        name
        for name, cells in table.labels.items()
        if name not in _PAIR_LABELS and len(set(cells)) > 1
    ]
    if not varying:
        return
    seeds = len(set(table.labels.get(SEED, ()))) or 1
    culprits = _labels_across_pairs(table, varying, seeds)
    has_id_for_each_row = len(table) <= seeds * len(table.split_by_id)
    if not culprits and not has_id_for_each_row:
        culprits = [name for name in varying if name in _COMPONENT_COLUMNS]
    if culprits:
        cause = f"holds several experiments, told apart by {' and '.join(map(quote, culprits))}"
        advice = "a verdict is about one, so give each a table of its own"
        raise InputError(table.file, f"{cause}; {advice}")


def _labels_across_pairs(table: Measurements, names: list[str], seeds: int) -> list[str]:
    """The labels that differ between rows of one pair, which is known by its unpatched values."""
    unpatched = np.column_stack([table[Run.CLEAN], table[Run.CORRUPT]])
    if np.array_equal(unpatched, unpatched.round()):  # whole numbers are bound to repeat
        return []
    pairs = np.unique(unpatched, axis=0, return_inverse=True)[1].ravel().tolist()
    count = max(pairs) + 1
    if count == 1 or len(table) <= seeds * count or table.distinct_rows < 2 * count:
        return []
    return [name for name in names if len(set(zip(pairs, table.labels[name], strict=True))) > count]


def _refuse_repeated_pairs(table: Measurements, lines: Sequence[int]) -> None:
    splits, seeds = table.split_of_each, table.labels.get(SEED)
    first_of_pair: dict[str, int] = {}
    first_of_seed: dict[tuple[str, str], int] = {}
    for row, pair in enumerate(table.labels.get(PAIR_ID, ())):
        other = first_of_pair.setdefault(pair, row)
        if seeds and splits[other] == splits[row]:
            other = first_of_seed.setdefault((pair, seeds[row]), row)
        if other != row:
            fault = "is repeated" if splits[other] == splits[row] else "is in both splits"
            name = quote(pair) if len(pair.split()) < 3 else "here"
            raise InputError(
                table.file,
                f"the pair {name} {fault}: it is also on line {lines[other]}",
                lines[row],
            )
