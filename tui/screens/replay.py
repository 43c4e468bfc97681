"""Says which model a replay will load, and runs it once the reviewer agrees."""

from textual.app import ComposeResult

from circuit_review.core.errors import RefusedError, ReviewError
from circuit_review.core.library.replaying import carry_out, plan_of_rows
from circuit_review.core.review.check import Inspection

from ..settings import Settings
from ..views.lines import STRONG, Line, facts, line, wrap
from ..views.plots import meter
from ..widgets.lines import Lines
from .base import key
from .dialogs import Dialog


class ReplayDialog(Dialog):
    BINDINGS = [
        key("enter", "start", "Load the model and replay", "load it and replay"),
        key("escape,q", "leave", "Cancel", "cancel"),
    ]

    def __init__(self, inspection: Inspection, row: int, settings: Settings) -> None:
        """Raises `ReviewError` if the row cannot be replayed."""
        self._plan = plan_of_rows(
            inspection, [row], settings.pairs, settings.model, settings.transcoders
        )
        super().__init__()
        self._device = settings.device
        self._row_name = inspection.review.rows[row].replay_id
        self._stage: tuple[str, float] | None = None
        self._is_cancelled = False

    def body(self) -> ComposeResult:
        yield Lines(self._lines)

    def _lines(self, width: int) -> list[Line]:
        claim = self._plan.claims[0]
        pairs = [
            *(
                ("loads", str(model) + ("" if model.is_folder else "; downloaded unless cached"))
                for model in self._plan.models
            ),
            ("safety", "safetensors only, with no remote code"),
            (
                "compares",
                f"{len(claim.table.values)} columns on {len(claim.table.labels['pair_id'])} pairs",
            ),
        ]
        progress = line(meter(self._stage[1], 30), " ", self._stage[0]) if self._stage else []
        return [
            *wrap(f"Replay {self._row_name}", width, STRONG)[:1],
            *facts(pairs, width, 10),
            progress,
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "start" or self._stage is None

    def action_start(self) -> None:
        def advance(stage: str, share: float) -> None:
            self._stage = stage, share
            self.redraw()

        def progress(stage: str, share: float) -> None:
            if self._is_cancelled:
                raise RefusedError("the replay was cancelled")
            self.from_thread(advance, stage, share)

        def job() -> object:
            return carry_out(self._plan, self._device, progress).claims[0][1].status

        def failed(error: ReviewError) -> None:
            self._stage = None
            self.complain(error)

        self._stage = "starting PyTorch", 0.0
        self.in_background(job, self.close_with, failed)

    def on_unmount(self) -> None:
        self._is_cancelled = True
