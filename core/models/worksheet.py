"""The values that some jobs have given so far, kept on disk where a run may be resumed."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from glob import glob
from typing import NamedTuple
from zipfile import BadZipFile

import msgspec
import numpy as np

from ..errors import InputError
from ..storage import write_atomic
from .runs import Job
from .tokens import TokenPair


def key_of(*deciding: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(deciding, order="deterministic")).hexdigest()


class SavedFolder(NamedTuple):
    path: str
    tell_of_reuse: Callable[[], None]

    def subfolder(self, deciding: object) -> SavedFolder:
        return self._replace(path=os.path.join(self.path, key_of(deciding)))


class Worksheet:
    """Each batch is one file, of numbers alone. One that is lost or damaged is just measured again."""

    def __init__(
        self, jobs: Sequence[Job], split: Sequence[TokenPair], folder: SavedFolder | None
    ) -> None:
        self.values = np.full((len(jobs), len(split)), np.nan)  # [job, place in the split]
        self._is_finished = np.zeros(len(split), bool)
        self._stem = None
        if folder is not None:
            key = key_of(jobs, split)
            self._stem = os.path.join(folder.path, key)
            for name in glob(f"{key}-*.npz", root_dir=folder.path):
                self._read(os.path.join(folder.path, name))

    def has_finished(self, places: list[int]) -> bool:
        return bool(self._is_finished[places].all())

    def finish(self, places: list[int]) -> None:
        if self._stem is None:
            return
        data = io.BytesIO()
        np.savez(data, places=places, values=self.values[:, places])
        with suppress(InputError):  # a run needs no state folder, unless it is to be resumed
            write_atomic(f"{self._stem}-{key_of(places)}.npz", data.getvalue(), mode=0o600)

    def _read(self, path: str) -> None:
        unreadable = (OSError, EOFError, BadZipFile, ValueError, LookupError)
        with suppress(*unreadable), open(path, "rb") as file, np.load(file) as batch:
            places = batch["places"]
            self.values[:, places] = batch["values"]
            self._is_finished[places] = True
