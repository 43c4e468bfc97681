"""Measures a bundle's claims again and compares every recorded value."""

import random
from collections.abc import Iterator

from ..bundle.folder import ROWS_FILE
from ..check import Inspection
from ..errors import InputError
from ..passport.table import Table, without_prose
from ..privacy import quote, redact
from .bench import Bench
from .components import column_names
from .model import Model
from .outcomes import (
    AGREED,
    MISMATCH,
    SAMPLED,
    TOLERANCE,
    UNCONFIRMED,
    Difference,
    Outcome,
    require_state_folder,
    save_outcome,
)
from .pairs import Pair
from .protocol import Progress
from .recorded import Recorded, Setup

_DIFFERENCES_KEPT = 50


def replay(
    inspection: Inspection, claims: list[Recorded], device: str, progress: Progress, sample: int | None = None
) -> dict[int, Outcome]:
    """By row number. The outcomes are also kept, for the passport and the sign-off."""
    require_state_folder()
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
            pairs = bench.pairs_of(name)
            differences = [*_other_pairs(claim.table, pairs), *_other_values(claim.table, tables.get(name))]
            checked = sum(pair.id in drawn for pair in pairs)
            agreement = UNCONFIRMED if claim.setup.is_unconfirmed else AGREED if checked == len(pairs) else SAMPLED
            status = MISMATCH if differences else agreement
            outcome = Outcome(status, checked, len(pairs), len(differences), differences[:_DIFFERENCES_KEPT])
            outcomes[claim.row.number] = outcome
            # Another model's mismatch says nothing against the evidence.
            if (differences and not claim.setup.is_unconfirmed) or (checked and not differences):
                save_outcome(inspection, claim.row, outcome)
    return outcomes


def _bench(setup: Setup, group: dict[str, Recorded], device: str) -> Bench:
    model, routes = Model(setup.model, device), {name: claim.route for name, claim in group.items()}
    bench = Bench(model, next(iter(group.values())).pairs, routes, setup.prepend_bos, ROWS_FILE)
    for name, claim in group.items():
        if unknown := claim.table.values.keys() - column_names(bench.plans[name]):
            raise InputError(claim.table.file, f"column {quote(min(unknown))} is not a run of this claim's components")
    if setup.model_digest and model.digest() != setup.model_digest:
        cause = "is not the model that was measured: its weights, configuration or tokenizer differ"
        raise InputError(setup.model.name, cause)
    return bench


def _other_pairs(table: Table, pairs: list[Pair]) -> Iterator[Difference]:
    """A pair that was dropped, invented or moved to another split or group falsifies the table as a value does."""
    recorded, expected = table.splits, {pair.id: pair.split for pair in pairs}
    for name in {**expected, **recorded}:
        if (then := recorded.get(name, "no such pair")) != (now := expected.get(name, "no such pair")):
            yield Difference("split", redact(name), then, now)
    for column in sorted(table.labels.keys() & pairs[0].labels.keys() - {"pair_id", "split"}):
        cells, groups = [pair.labels[column] for pair in pairs], dict(zip(recorded, table.labels[column], strict=True))
        for pair, *spellings in zip(pairs, cells, without_prose(column, cells), strict=True):
            if pair.id in groups and groups[pair.id] not in spellings:
                yield Difference(redact(column), redact(pair.id), "one group", "another")


def _other_values(table: Table, fresh: Table | None) -> Iterator[Difference]:
    if fresh is None:
        return
    places = {pair: place for place, pair in enumerate(fresh.labels["pair_id"])}
    for column, values in table.values.items():
        for pair, value in zip(table.labels["pair_id"], values.tolist(), strict=True):
            if pair in places and abs(value - (measured := float(fresh.values[column][places[pair]]))) > TOLERANCE:
                yield Difference(column, redact(pair), value, measured)
