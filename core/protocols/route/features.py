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


def shown_by_whole_blocks(figures: RouteFigures) -> Iterator[Criterion]:
    """A decoder can mix a steering vector with a real change. Patching its block uses no decoder."""
    if not figures.route.features:
        return
    own, blocks = figures.signed(figures.main_figure), figures.signed(Run.WHOLE_BLOCKS)
    yield compared(
        Stamp.ROUTE,
        "blocks' share of the effect",
        blocks / own if blocks is not None and own and own > 0 else None,
        at_least(thresholds.MIN_WHOLE_BLOCKS_SHARE),
        "The features do more than their whole blocks: they are not the model's, or the rest cancels them.",
        "Patch the whole blocks that the features write to (`whole_blocks`).",
    )
