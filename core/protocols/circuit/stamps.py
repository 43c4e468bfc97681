"""The tests behind a circuit's own stamps."""

from collections.abc import Iterator
from statistics import median

from ...claims.prompts import Split
from ...evidence.statistics import Estimates, Ratio
from .. import criteria, thresholds
from ..criteria import ABOVE_ZERO, at_least, at_most, compared, required
from ..passport import Criterion, Stamp
from .figures import BY_BASELINE, FAITHFULNESS, KNOCKOUT_LOSS, CircuitFigures

_AUDIT = "Measure the circuit with `audit` or `experiment run`."
_CLAIM_A_ROUTE = (
    "Claim these parts as the candidate of a route, whose controls come from other layers."
)
_NEAR_ONE = at_most(thresholds.MAX_FAITHFULNESS_ERROR)


def contribution(figures: CircuitFigures) -> Iterator[Criterion]:
    advice = "The circuit neither does the task alone nor is needed for it, on these prompts."
    name = "faithfulness or knockout"
    return criteria.contribution_criteria(
        name, figures.effects(), figures.table, figures.estimates, 1, advice
    )


def circuit(figures: CircuitFigures) -> Iterator[Criterion]:
    stamp = Stamp.CIRCUIT
    yield size(figures)
    advice = "Alone, the circuit does not behave as the model does. See which templates and pairs it fails on."
    yield compared(stamp, "faithfulness error", figures.error(), _NEAR_ONE, advice, _AUDIT)
    advice = "The model does the task without this circuit. Look for the backups that take over."
    loss = figures.values.get(KNOCKOUT_LOSS)
    yield compared(
        stamp, "knockout loss", loss, at_least(thresholds.MIN_KNOCKOUT_LOSS), advice, _AUDIT
    )
    yield criteria.pair_count(stamp, figures.table, thresholds.SLICE_PAIRS)


def size(figures: CircuitFigures) -> Criterion:
    claimed, shape = figures.study.circuit, figures.shape
    advice = "So large a part of the model explains nothing. Keep the parts that the task needs."
    measure = "State the circuit in a claim, and measure it with `experiment run`."
    if claimed.edges:
        cap = int(shape.edge_count * thresholds.MAX_EDGE_SHARE) if shape else 0
        edges = len(claimed.live_edges) if shape else None
        return compared(Stamp.CIRCUIT, "number of edges", edges, at_most(cap), advice, measure)
    cap = thresholds.MAX_COMPONENTS_UNKNOWN_MODEL
    if shape:
        cap = max(
            int(shape.component_count * thresholds.MAX_COMPONENT_SHARE), thresholds.NEVER_TOO_MANY
        )
    count = len({each.node for each in claimed.components}) or None
    return compared(Stamp.CIRCUIT, "number of components", count, at_most(cap), advice, measure)


def rivals(figures: CircuitFigures) -> Iterator[Criterion]:
    stamp, lead = Stamp.RIVALS, figures.lead_over_shuffles
    if lead is not None and lead > 0 and not figures.has_drawn_controls():
        lead = None  # shuffles that an author chose can count against a circuit, but not for it
    advice = "The same wiring on other heads does as well, so these heads are not special."
    measure = _CLAIM_A_ROUTE if figures.cannot_be_shuffled else _AUDIT
    yield compared(stamp, "lead over every shuffle", lead, ABOVE_ZERO, advice, measure)
    lineup, least = figures.lineup(), thresholds.MIN_FAITHFULNESS_DIFFERENCE
    if lineup and lead is not None and lead > 0:
        # Blocks stay in every shuffle, so any head beside them may lead by a hair.
        difference = median(abs(lineup.own - each) for each in lineup.controls)
        if difference < least:
            yield compared(stamp, "distance from shuffles", difference, at_least(least), advice)


def stability(figures: CircuitFigures) -> Iterator[Criterion]:
    stamp = Stamp.STABILITY
    for baseline, name in BY_BASELINE.items():
        advice = (
            f"The circuit is not faithful under the {baseline} baseline. Say so with the claim."
        )
        yield compared(
            stamp, f"error by {baseline}", figures.error(name), _NEAR_ONE, advice, _AUDIT
        )
    advice = "The circuit's faithfulness rests on the baseline. Say so with the claim."
    yield compared(
        stamp,
        "baseline spread",
        figures.baseline_spread,
        at_most(thresholds.MAX_BASELINE_SPREAD),
        advice,
    )
    if figures.mean_is_resample:
        advice = "Most corrupt prompts are their own mean. Add more of each template and length."
        yield required(stamp, "the mean", "is a second baseline", None, advice)
    is_tested = figures.split is Split.HOLDOUT and FAITHFULNESS in figures.values
    yield criteria.positive_pairs(
        figures.estimates.shares(FAITHFULNESS) if is_tested else None,
        "The circuit works on some pairs only: narrow the scope to them, and hold out new ones.",
        "Measure a holdout split of new templates.",
    )
    yield criteria.least_margin(_margins(figures))


def _margins(figures: CircuitFigures) -> tuple[Estimates, Estimates] | None:
    ratios = figures.estimates.ratios
    if FAITHFULNESS not in ratios or KNOCKOUT_LOSS not in ratios:
        return None
    (kept, span), lost = ratios[FAITHFULNESS], ratios[KNOCKOUT_LOSS].numerator
    assert span is not None
    margins = {
        "the faithfulness": Ratio(kept - (1 - thresholds.MAX_FAITHFULNESS_ERROR) * span, span),
        "the overshoot in faithfulness": Ratio(
            (1 + thresholds.MAX_FAITHFULNESS_ERROR) * span - kept, span
        ),
        "the knockout loss": Ratio(lost - thresholds.MIN_KNOCKOUT_LOSS * figures.gap, figures.gap),
    }
    return Estimates(margins, figures.table.clusters), figures.leads_over_shuffles()
