"""Measuring a bundle's claims again."""

from dataclasses import dataclass

from ..errors import ReviewError
from ..gates.options import Options
from ..models.runs import Progress
from ..models.source import require_model_extra, start_pytorch
from ..review.check import Inspection, inspect_bundle
from ..review.outcomes import Outcome, ReplayStatus
from ..review.recorded import CopyNeededError, ReplayPlan, plan_replay, rows_named
from .checking import Path, optional_path_text, path_text
from .measuring import quietly
lazy from ..report.compose import replay_blocks
lazy from ..report.html import fragment
lazy from ..review.replay import run_replay


@dataclass(frozen=True)
class Replay:
    claims: list[tuple[str, Outcome]]  # each claim's id, and what its replay found

    @property
    def agrees(self) -> bool:
        return all(outcome.status is not ReplayStatus.MISMATCH for _, outcome in self.claims)

    def _repr_html_(self) -> str:
        return fragment(replay_blocks(self.claims))


def replay(
    bundle: Path,
    claim: str | None = None,
    *,
    pairs: Path | None = None,
    model: Path | None = None,
    transcoders: Path | None = None,
    sample: int | None = None,
    device: str = "auto",
    progress: Progress = quietly,
) -> Replay:
    """Measure every claim that has a table again, or only the one with this id, and compare every value."""
    try:
        plan = plan_of_bundle(
            path_text(bundle, "bundle"),
            claim,
            optional_path_text(pairs, "pairs"),
            optional_path_text(model, "model"),
            optional_path_text(transcoders, "transcoders"),
        )
    except CopyNeededError as error:
        raise ReviewError(f"{error.request} with `{error.option}=`") from None
    return carry_out(plan, device, progress, sample)


def plan_of_bundle(
    path: str,
    claim: str | None,
    pairs: str | None,
    model: str | None,
    transcoders: str | None = None,
) -> ReplayPlan:
    inspection = inspect_bundle(path, Options())
    return plan_of_rows(inspection, rows_named(inspection, path, claim), pairs, model, transcoders)


def plan_of_rows(
    inspection: Inspection,
    rows: list[int],
    pairs: str | None,
    model: str | None,
    transcoders: str | None = None,
) -> ReplayPlan:
    """A plan says which models it would load, so that a reviewer can be asked first."""
    require_model_extra()
    return plan_replay(inspection, rows, pairs, model, transcoders)


def carry_out(
    plan: ReplayPlan, device: str, progress: Progress, sample: int | None = None
) -> Replay:
    start_pytorch()
    outcomes = run_replay(plan, device, progress, sample)
    return Replay([(claim.name, outcomes[claim.row]) for claim in plan.claims])
