"""Refuses a table whose rows are not, each, one pair under one claim."""

from collections.abc import Sequence

import numpy as np

from ..claims.prompts import PAIR_ID, SEED, SPLIT, TEMPLATE, read_split
from ..errors import InputError
from ..privacy import quote
from .measurements import PARTIAL_RUNS, Measurements, Run

_SUMMARY_WORDS = {
    "total",
    "totals",
    "grand total",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "std",
    "sd",
    "overall",
}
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
    _refuse_summary_rows(table, lines)
    _refuse_empty_labels(table, lines)
    if SPLIT in table.labels:
        table = Measurements(
            table.file, table.values, {**table.labels, SPLIT: _splits(table, lines)}
        )
    _refuse_pooled_candidates(table)
    _refuse_repeated_pairs(table, lines)
    return table


def _refuse_summary_rows(table: Measurements, lines: Sequence[int]) -> None:
    for cells in list(table.labels.values())[:1] + list(filter(None, [table.labels.get(PAIR_ID)])):
        for word in set(cells):
            if (
                word.lower().rstrip(":") in _SUMMARY_WORDS
                and cells.count(word) == 1
                and len(cells) > 2
            ):
                cause = f"the row {quote(word)} sums up the others, and is not a pair; delete it"
                raise InputError(table.file, cause, lines[cells.index(word)])
    if len(table) < 4 or not np.ptp(table[Run.CLEAN][:-1]):
        return
    columns = [
        column for condition, column in table.values.items() if condition.run not in PARTIAL_RUNS
    ]
    last = np.array([column[-1] for column in columns])
    totals = np.array([column[:-1].sum() for column in columns])
    for name, summary in (("total", totals), ("mean", totals / (len(table) - 1))):
        if np.allclose(last, summary, rtol=1e-5, atol=1e-5):
            raise InputError(
                table.file,
                f"the last row is the {name} of the others, not a pair; delete it",
                lines[-1],
            )


def _refuse_empty_labels(table: Measurements, lines: Sequence[int]) -> None:
    for name in (PAIR_ID, SPLIT, TEMPLATE, SEED):
        for line, cell in zip(lines, table.labels.get(name, ()), strict=False):
            if cell.lower() in ("", "nan"):
                raise InputError(
                    table.file,
                    f"the cell in column {quote(name)} is {'NaN' if cell else 'empty'}",
                    line,
                )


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
    varying = [name for name, cells in table.labels.items() if len(set(cells)) > 1]
    varying = [name for name in varying if name not in (PAIR_ID, SPLIT, TEMPLATE, SEED)]
    if not varying:
        return
    named = [name for name in varying if name in _COMPONENT_COLUMNS]
    pairs = list(zip(table[Run.CLEAN].tolist(), table[Run.CORRUPT].tolist(), strict=True))
    distinct = len(set(pairs))
    seeds = len(set(table.labels.get(SEED, "1")))
    is_discrete = all(value.is_integer() for pair in pairs for value in pair)
    recur = (
        distinct > 1
        and not is_discrete
        and table.distinct_pairs >= 2 * distinct
        and len(table) > seeds * distinct
    )
    crossed = [
        name
        for name in varying
        if recur and len(set(zip(pairs, table.labels[name], strict=True))) > distinct
    ]
    culprits = crossed or (
        named if PAIR_ID not in table.labels or len(table) > seeds * len(table.split_by_id) else []
    )
    if culprits:
        cause = f"holds several experiments, told apart by {' and '.join(map(quote, culprits))}"
        raise InputError(
            table.file, f"{cause}; a verdict is about one, so give each a table of its own"
        )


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
