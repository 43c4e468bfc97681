"""What a route needs beyond the usual when it names transcoder features."""

from collections.abc import Iterator

from ...evidence.measurements import Run
from .. import thresholds
from ..criteria import at_least, compared
from ..passport import Criterion, Stamp
from .figures import RouteFigures


def really_written(figures: RouteFigures) -> Iterator[Criterion]:
    """Any vector that steers the model would pass the other tests, whether or not the model uses it."""
    if not figures.route.features:
        return
    is_measured = Run.WRITTEN in figures.table
    yield compared(
        Stamp.CONTRIBUTION,
        "written by the blocks",
        float(figures.table[Run.WRITTEN].mean()) if is_measured else None,
        at_least(thresholds.MIN_WRITTEN),
        "The blocks do not make the change that these features stand for. Check that the transcoders fit the model.",
        "Measure how much of the features' change the blocks really make (`written`).",
    )
