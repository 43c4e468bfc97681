"""Measures a bundle's claims again and compares every recorded value."""

import random
from collections.abc import Iterator

from ..bundle.folder import ROWS_FILE
from ..check import Inspection
from ..errors import InputError
from ..passport.table import DISCOVERY, Table
from ..privacy import quote, redact
from .bench import Bench
from .components import column_names
from .model import Model
from .outcomes import AGREED, MISMATCH, SAMPLED, Difference, Outcome, save_outcome
from .protocol import Progress
from .recorded import Recorded, Setup

TOLERANCE = 0.01  # two float32 implementations differ by up to 0.004
_DIFFERENCES_KEPT = 50


def replay(
    inspection: Inspection, claims: list[Recorded], device: str, progress: Progress, sample: int | None = None
) -> dict[int, Outcome]:
    """By row number. The outcomes are also kept, for the passport and the sign-off."""
    alike: dict[Setup, dict[str, Recorded]] = {}
    for claim in claims:
        name = inspection.review.rows[claim.row.number].replay_id
        group = alike.setdefault(claim.setup, {})
        group[f"{name} (row {claim.row.number + 1})" if name in group else name] = claim
    benches = [(_bench(setup, group, device), group) for setup, group in alike.items()]
    outcomes = {}
    while benches:  # popped, so that one model is in memory at a time
        bench, group = benches.pop(0)
        # Drawn here and unseeded, so that an author cannot know which pairs will be looked at.
        drawn = {pair.id for pair in random.SystemRandom().sample(bench.pairs, len(bench.pairs))[:sample]}
        tables = bench.tables(progress, drawn)
        for name, claim in group.items():
            expected = {pair.id: pair.split for pair in bench.pairs_of(name)}
            differences = [*_other_pairs(claim.table, expected), *_other_values(claim.table, tables.get(name))]
            checked = len(drawn & expected.keys())
            status = MISMATCH if differences else AGREED if checked == len(expected) else SAMPLED
            outcome = Outcome(status, checked, len(expected), len(differences), differences[:_DIFFERENCES_KEPT])
            outcomes[claim.row.number] = outcome
            if inspection.bundle and (checked or differences):
                save_outcome(inspection, inspection.bundle, claim.row, outcome)
    return outcomes


def _bench(setup: Setup, group: dict[str, Recorded], device: str) -> Bench:
    routes = {name: claim.route for name, claim in group.items()}
    bench = Bench(Model(setup.model, device), next(iter(group.values())).pairs, routes, setup.prepend_bos, ROWS_FILE)
    for name, claim in group.items():
        if unknown := claim.table.values.keys() - column_names(bench.plans[name]):
            raise InputError(claim.table.file, f"column {quote(min(unknown))} is not a run of this claim's components")
    return bench


def _other_pairs(table: Table, expected: dict[str, str]) -> Iterator[Difference]:
    """A pair that was dropped, invented or moved to the other split falsifies the table as a wrong value does."""
    ids = table.labels["pair_id"]
    recorded = dict(zip(ids, table.labels.get("split", [DISCOVERY] * len(ids)), strict=True))
    for pair in {**expected, **recorded}:
        if recorded.get(pair) != expected.get(pair):
            yield Difference(
                "split", redact(pair), recorded.get(pair, "no such pair"), expected.get(pair, "no such pair")
            )


def _other_values(table: Table, fresh: Table | None) -> Iterator[Difference]:
    if fresh is None:
        return
    places = {pair: place for place, pair in enumerate(fresh.labels["pair_id"])}
    for column, values in table.values.items():
        for pair, value in zip(table.labels["pair_id"], values.tolist(), strict=True):
            if pair in places and abs(value - (measured := float(fresh.values[column][places[pair]]))) > TOLERANCE:
                yield Difference(column, redact(pair), value, measured)
