"""The folder in which a run keeps its finished work until it succeeds."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version

from .. import VERSION
from ..storage import state_path
from .loading import Model
from .runs import Progress
from .worksheet import SavedFolder, key_of

_FOLDER = "unfinished"
_SECONDS_KEPT = 30 * 24 * 3600


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "transformers", "numpy")}
    return {"circuit-review": VERSION, **libraries}


class SavedWork:
    def __init__(self, model: Model, task: object, progress: Progress) -> None:
        self._model, self._task, self._progress = model, task, progress

    @cached_property
    def folder(self) -> SavedFolder:
        """Named for the task and for all that decides a value but the jobs and tokens, which name its files."""
        model = self._model
        key = key_of(self._task, model.revision(), model.network.device.type, versions())
        path = state_path(_FOLDER, key)
        # Two claims of one fresh run may share a batch, and that is no resuming.
        return SavedFolder(path, self._tell_of_reuse if os.path.isdir(path) else lambda: None)

    def _tell_of_reuse(self) -> None:
        self._progress("resuming an interrupted run", 1.0)


@contextmanager
def saved_work(model: Model, task: object, progress: Progress) -> Iterator[SavedWork]:
    """The work is kept only if the block fails. The model must be a stored one, whose revision is its identity."""
    saved = SavedWork(model, task, progress)
    yield saved
    shutil.rmtree(saved.folder.path, ignore_errors=True)
    with suppress(OSError), os.scandir(state_path(_FOLDER)) as others:
        for other in others:
            if other.stat().st_mtime < time.time() - _SECONDS_KEPT:
                shutil.rmtree(other.path, ignore_errors=True)
