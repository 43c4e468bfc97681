"""Per-pair evidence: a value for each pair of prompts, under each condition."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..claims.prompts import PAIR_ID, SPLIT, Split
from ..wording import counted

Floats = NDArray[np.float64]
DIRECTION_LABEL = "patch_direction"  # lets a table of mirrored runs be graded apart from its claim


class Run(StrEnum):
    """docs/passport.md and docs/circuits.md say what each one does."""

    CLEAN = "clean"
    CORRUPT = "corrupt"

    DENOISE = "denoise"
    NOISE = "noise"
    ABLATE_MEAN = "ablate_mean"
    ABLATE_ZERO = "ablate_zero"
    ROUTE_BLOCKED = "route_blocked"
    ROUTE_ONLY = "route_only"
    ROUTE_NATURAL = "route_natural"
    ALL_BLOCKED = "all_blocked"
    READBACK = "readback"
    WRITTEN = "written"
    WHOLE_BLOCKS = "whole_blocks"
    RIVAL = "rival_denoise"
    JOINT = "joint_denoise"
    DOSE = "dose"
    CONTROL = "control"
    ROUTE_WITHOUT = "route_without"

    CIRCUIT = "circuit"
    EMPTY = "empty"
    CIRCUIT_MEAN = "circuit_mean"
    EMPTY_MEAN = "empty_mean"
    KNOCKOUT = "knockout"
    SHUFFLE = "shuffle"
    SIZE = "size"
    CIRCUIT_WITHOUT = "circuit_without"
    MODEL_WITHOUT = "model_without"


# These are measured on some pairs only, and have no value on the others.
PARTIAL_RUNS = (
    Run.CONTROL,
    Run.ROUTE_WITHOUT,
    Run.SHUFFLE,
    Run.SIZE,
    Run.CIRCUIT_WITHOUT,
    Run.MODEL_WITHOUT,
)
_WITH_PARAMETER = (Run.DOSE, *PARTIAL_RUNS)
_PLAIN = "|".join(run for run in Run if run not in _WITH_PARAMETER)
_COLUMN = re.compile(
    rf"(?:(\w+?)_)??(?:({_PLAIN})|({'|'.join(_WITH_PARAMETER)})_(-?\d{{0,9}}\.?\d{{1,20}}))",
    re.ASCII,
)


class Condition(NamedTuple):
    run: Run
    parameter: float | None = None  # a dose, a size, or the number of a control or a group
    metric: str = ""  # a second metric's name

    @property
    def column(self) -> str:
        prefix = f"{self.metric}_" if self.metric else ""
        if self.parameter is None:
            return f"{prefix}{self.run}"
        return f"{prefix}{self.run}_{np.format_float_positional(self.parameter, trim='-')}"


def parse_condition(column: str) -> Condition | None:
    match = _COLUMN.fullmatch(column)
    if match is None:
        return None
    metric, plain, with_parameter, parameter = match.groups()
    return Condition(
        Run(plain or with_parameter), float(parameter) if parameter else None, metric or ""
    )


def as_condition(run: Run | Condition) -> Condition:
    return run if isinstance(run, Condition) else Condition(run)


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    file: str
    values: Mapping[Condition, Floats]  # each [pair]; NaN where a partial run left a pair out
    labels: Mapping[str, Sequence[str]]

    def __repr__(self) -> str:
        """Holds no label, since a notebook saves what it shows."""
        return (
            f"<Measurements of {counted(len(self), 'pair')} in {counted(len(self.values), 'run')}>"
        )

    def __len__(self) -> int:
        return len(self[Run.CLEAN])

    def __getitem__(self, run: Run | Condition) -> Floats:
        return self.values[as_condition(run)]

    def __contains__(self, run: Run | Condition) -> bool:
        return as_condition(run) in self.values

    @property
    def columns(self) -> list[str]:
        return [*self.labels, *(condition.column for condition in self.values)]

    def series(self, run: Run) -> list[Condition]:
        """The first metric's conditions of a run that has a parameter, in order."""
        found = [each for each in self.values if each.run is run and not each.metric]
        return sorted(found, key=lambda each: each.parameter or 0)

    @property
    def doses(self) -> tuple[float, ...]:
        return tuple(each.parameter or 0.0 for each in self.series(Run.DOSE))

    @property
    def second_metrics(self) -> list[str]:
        return sorted({each.metric for each in self.values} - {""})

    @property
    def split_of_each(self) -> Sequence[str]:
        return self.labels.get(SPLIT) or [Split.DISCOVERY] * len(self)

    @property
    def split_by_id(self) -> dict[str, str]:
        """Empty if the pairs have no ids."""
        return dict(zip(self.labels.get(PAIR_ID, ()), self.split_of_each, strict=False))

    def select(self, rows: Sequence[int]) -> Measurements:
        places = np.asarray(rows, dtype=np.intp)
        values = {condition: column[places] for condition, column in self.values.items()}
        labels = {name: [cells[row] for row in rows] for name, cells in self.labels.items()}
        return Measurements(self.file, values, labels)

    def without(self, conditions: Iterable[Condition]) -> Measurements:
        dropped = set(conditions)
        values = {
            condition: column
            for condition, column in self.values.items()
            if condition not in dropped
        }
        return Measurements(self.file, values, self.labels)

    def of_split(self, split: Split) -> Measurements:
        """In one order whatever the file's, so that shuffling a file moves neither a sum nor a resample."""
        order = np.lexsort(self._complete_columns)
        is_wanted = np.array([cell == split for cell in self.split_of_each])
        return self.select(order[is_wanted[order]].tolist())

    @cached_property
    def clusters(self) -> NDArray[np.intp]:
        """For each row, the number of its distinct pair.

        Seeds of one pair count once, and so do copies of one row, and rows of one clean prompt.
        """
        table = np.column_stack(self._complete_columns)
        ids = self.labels.get(PAIR_ID)
        # Rows of an accuracy are bound to repeat, so only their ids can tell them apart.
        is_accuracy = ids is not None and np.isin(table, (0, 1)).all()
        # A value of five decimals or more does not repeat by chance, so it marks its prompt.
        clean = self[Run.CLEAN].tolist()
        is_mark = (self[Run.CLEAN] != self[Run.CLEAN].round(4)).tolist()
        by_id: dict[str, int] = {}
        by_values: dict[object, int] = {}
        clusters = []
        for row, values in enumerate(table):
            key = ids[row] if ids and is_accuracy else values.tobytes()
            cluster = by_values.setdefault(clean[row] if is_mark[row] else key, row)
            clusters.append(by_id.setdefault(ids[row], cluster) if ids else cluster)
        return np.unique(clusters, return_inverse=True)[1]

    @property
    def distinct_pairs(self) -> int:
        return int(self.clusters.max()) + 1

    @property
    def distinct_rows(self) -> int:
        return len(np.unique(np.column_stack(self._complete_columns), axis=0))

    @property
    def _complete_columns(self) -> list[Floats]:
        """The runs that have a value for every pair, with `clean` and `corrupt` last."""
        complete = [each for each in self.values if each.run not in PARTIAL_RUNS]
        complete.sort(
            key=lambda each: (each.run in (Run.CLEAN, Run.CORRUPT) and not each.metric, each.column)
        )
        return [self.values[each] for each in complete]

    def to_dict(self) -> dict[str, Sequence[str] | Floats]:
        """By column name, as `pandas.DataFrame` takes it."""
        return {
            **self.labels,
            **{condition.column: column for condition, column in self.values.items()},
        }


def rows_by_label(cells: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for row, cell in enumerate(cells):
        groups.setdefault(cell, []).append(row)
    return dict(sorted(groups.items()))
