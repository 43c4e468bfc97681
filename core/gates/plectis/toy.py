"""Gate 3 for the bundle's toy model. Plain Python: importing NumPy takes longer than this does."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator
from operator import mul
from typing import NamedTuple

from ...bundle.folder import ROWS_FILE
from ...jsonio import Json, Place, finite
from ...privacy import quote, type_name
from ...storage import sha256
from ..problem import Problem

TOY_KEY = "toy_transformer_runtime"
METHODS = ("attribution", "ablation")
Matrix = list[list[float]]


class Unit(NamedTuple):
    name: str
    z: float
    h: float
    gradient: float
    attribution: float
    ablation: float


class ToyRun(NamedTuple):
    context: list[float]
    units: list[Unit]
    logit: float
    target: int
    weight_digest: str
    declared: dict[str, object]

    def winner(self, method: str) -> str:
        return max(self.units, key=lambda unit: abs(reported(getattr(unit, method)))).name

    def logit_without(self, switched_off: Collection[int]) -> float:
        # The logit is a sum over units, so a unit's term is exactly its ablation.
        return reported(
            sum(unit.ablation for index, unit in enumerate(self.units) if index not in switched_off)
        )

    def summary(self) -> Json:
        winners = {f"top_feature_by_{method}": self.winner(method) for method in METHODS}
        return {"target_logit": self.logit, "weight_digest": self.weight_digest, **winners}


class _SpecError(Exception):
    def __init__(self, message: str, *place: str | int) -> None:
        self.message, self.place = message, place


def reported(value: float) -> float:
    return round(value, 6) + 0.0


def toy_gate(spec: object) -> tuple[ToyRun | None, list[Problem]]:
    try:
        run = _forward(spec)
    except _SpecError as error:
        return None, [_problem("SPEC_INVALID", error.message, error.place)]
    return run, list(_judge(run))


def _problem(code: str, message: str, place: Place = ()) -> Problem:
    return Problem(f"TOY_TRANSFORMER_{code}", message, ROWS_FILE, (TOY_KEY, *place))


def _judge(run: ToyRun) -> Iterator[Problem]:
    winners = {method: run.winner(method) for method in METHODS}
    for method, winner in winners.items():
        if run.declared[method] != winner:
            message = (
                f"{method} picks {winner}, but the bundle declares {quote(run.declared[method])}"
            )
            yield _problem(
                "DECLARED_TOP_FEATURE_MISMATCH", message, (f"expected_top_feature_by_{method}",)
            )
    if winners["attribution"] != winners["ablation"]:
        message = (
            f"attribution picks {winners['attribution']}, but ablation picks {winners['ablation']}"
        )
        yield _problem("RUNTIME_REQUIRED", message)
    if not run.logit:
        yield _problem("RUNTIME_REQUIRED", "the target logit is 0")
    elif not any(reported(unit.ablation) for unit in run.units):
        yield _problem("RUNTIME_REQUIRED", "no ablation moves the target logit")


def _forward(spec: object) -> ToyRun:
    if not isinstance(spec, dict):
        raise _SpecError(f"`{TOY_KEY}` is {type_name(spec)}, not an object")
    embeddings = _matrix(spec, "embeddings", None)
    layer1 = _matrix(spec, "layer1", len(embeddings[0]))
    layer2 = _matrix(spec, "layer2", len(layer1[0]))
    tokens = spec.get("token_ids")
    if not isinstance(tokens, list) or not tokens:
        raise _SpecError("`token_ids` is not a list of one or more tokens", "token_ids")
    for position, token in enumerate(tokens):
        _index(token, len(embeddings), "token_ids", position)
    target = _index(spec.get("target_logit_index"), len(layer2[0]), "target_logit_index")

    uses = Counter(tokens)
    used = zip(*(embeddings[token] for token in uses), strict=True)
    context = [sum(map(mul, column, uses.values(), strict=True)) / len(tokens) for column in used]
    units = []
    for index, column in enumerate(zip(*layer1, strict=True)):
        z = sum(map(mul, context, column, strict=True))
        h, out = math.tanh(z), layer2[index][target]
        gradient = out * (1 - h * h)
        units.append(Unit(f"toy_hidden_feature_{index}", z, h, gradient, z * gradient, h * out))
    logit = sum(unit.ablation for unit in units)
    if not math.isfinite(logit + sum(unit.z + unit.attribution for unit in units)):
        raise _SpecError("the weights are so large that the forward pass overflows")
    inputs = {"token_ids": tokens, "embeddings": embeddings, "layer1": layer1, "layer2": layer2}
    digest = sha256(json.dumps({**inputs, "target_logit_index": target}, sort_keys=True).encode())
    declared = {method: spec.get(f"expected_top_feature_by_{method}") for method in METHODS}
    return ToyRun(context, units, reported(logit), target, digest, declared)


def _index(value: object, size: int, *place: str | int) -> int:
    if type(value) is not int or not 0 <= value < size:
        raise _SpecError(f"`{place[0]}` needs a whole number from 0 to {size - 1}", *place)
    return value


def _matrix(spec: Json, name: str, height: int | None) -> Matrix:
    rows = spec.get(name)
    if (
        not isinstance(rows, list)
        or not rows
        or not all(isinstance(row, list) and row for row in rows)
    ):
        raise _SpecError(f"`{name}` is not a list of lists of numbers", name)
    if height not in (None, len(rows)):
        raise _SpecError(
            f"`{name}` has {len(rows)} rows, but the matrix before it has {height} columns", name
        )
    matrix = []
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise _SpecError(
                f"`{name}` is ragged: {len(row)} values here, {len(rows[0])} in its first row",
                name,
                index,
            )
        if {*map(type, row)} != {float} or not math.isfinite(sum(row)):
            row = [*map(finite, row)]
            if None in row:
                raise _SpecError(
                    f"`{name}` holds a value that is not a finite number",
                    name,
                    index,
                    row.index(None),
                )
        matrix.append(row)
    return matrix
