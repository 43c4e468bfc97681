"""A model with its pairs and claims: every refusal first, then the measuring. All three commands go through it."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from ..errors import InputError, ReviewError
from ..pack.claims import Route
from ..passport.table import DISCOVERY, HOLDOUT, Floats, Table
from ..privacy import quote
from .components import Plan, plan
from .engine import Engine
from .model import Model, check_position
from .pairs import Pair
from .protocol import Progress, measure


class Bench:
    def __init__(
        self, model: Model, pairs: list[Pair], routes: Mapping[str, Route], prepend_bos: bool, file: str
    ) -> None:
        self.model, self.pairs, self.routes = model, pairs, routes
        self.plans: dict[str, Plan] = {}
        parallel = getattr(model.config, "use_parallel_residual", False)
        for name, route in routes.items():
            try:
                self.plans[name] = plan(route, model.layers, model.heads, parallel)
                if unknown := {*route.exclusions} - {pair.id for pair in pairs}:
                    raise ReviewError(f"it excludes {quote(min(unknown))}, which is not a pair")
                if len({*route.exclusions}) == len(pairs):
                    raise ReviewError("it excludes every pair")
            except ReviewError as error:
                raise InputError(file, f"claim {quote(name)}: {error}") from None
        used = [pair for pair in pairs if not routes or any(pair.id not in r.exclusions for r in routes.values())]
        self.tokens = {pair.id: model.tokenise(pair, prepend_bos) for pair in used}
        for name, route in routes.items():
            for pair in self.pairs_of(name):
                check_position(pair, self.tokens[pair.id], route.position)

    @cached_property
    def engine(self) -> Engine:
        return self.model.engine()

    def pairs_of(self, claim: str) -> list[Pair]:
        excluded = {*self.routes[claim].exclusions}
        return [pair for pair in self.pairs if pair.id not in excluded]

    def tables(self, progress: Progress, only: Collection[str] | None = None) -> dict[str, Table]:
        """One table for each claim, of all its pairs or of `only` some. Discovery is finished before the holdout."""
        progress("loading the model", 0.0)
        engine = self.engine
        progress("loading the model", 1.0)
        alike: dict[object, list[str]] = {}  # claims that can share their unpatched runs
        for name, route in self.routes.items():
            alike.setdefault((route.position, frozenset(route.exclusions)), []).append(name)
        measured: dict[str, list[tuple[list[Pair], dict[str, Floats]]]] = {name: [] for name in self.routes}
        for split in (DISCOVERY, HOLDOUT):
            for done, names in enumerate(alike.values()):
                pairs = [pair for pair in self.pairs_of(names[0]) if pair.split == split]
                if not (chosen := [number for number, pair in enumerate(pairs) if only is None or pair.id in only]):
                    continue

                def advance(share: float, stage: str = f"measuring the {split} split", done: int = done) -> None:
                    progress(stage, (done + share) / len(alike))

                tokens = [self.tokens[pair.id] for pair in pairs]
                columns = measure(engine, [self.plans[name] for name in names], tokens, chosen, advance)
                for name, values in zip(names, columns, strict=True):
                    measured[name].append(([pairs[number] for number in chosen], values))
        return {name: _table(name, parts) for name, parts in measured.items() if parts}


def _table(name: str, parts: list[tuple[list[Pair], dict[str, Floats]]]) -> Table:
    pairs = [pair for some, _ in parts for pair in some]
    values = {column: np.concatenate([each[column] for _, each in parts]).round(6) + 0.0 for column in parts[0][1]}
    if broken := [column for column, cells in values.items() if not np.isfinite(cells).all()]:
        raise ReviewError(f"claim {quote(name)}: the model gives values that are not finite for `{broken[0]}`")
    labels = {key: [pair.labels[key] for pair in pairs] for key in pairs[0].labels}
    return Table(f"claim {name}", values, labels).select(sorted(range(len(pairs)), key=lambda at: pairs[at].line))
