"""A graph file that is open for work: changes, a draft that outlives the console, and saving."""

import gzip
import os
import stat
from contextlib import suppress
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec

from . import limits
from .bundle.discover import is_bundle
from .errors import InputError, RefusedError
from .evidence.graphs.compression import decompressed, is_gzipped
from .evidence.graphs.reader import read_graph
from .evidence.graphs.saved_work import with_work
from .evidence.graphs.work import Work
from .storage import read_file, sha256, state_path, write_atomic


class Loss(Enum):
    """What a save would destroy."""

    EARLIER_WORK = "holds pins, groups, names or notes that you have removed or changed"
    OUTSIDE_CHANGES = "has changed since you opened it"
    ANOTHER_FILE = "already exists"


class _Draft(msgspec.Struct):
    format_version: Literal[1]
    work: Work


class GraphFile:
    def __init__(self, path: str, data: bytes, name: str | None = None) -> None:
        """`name` stands for the path in messages. Unsaved work from an earlier visit is taken up again."""
        self.path = path
        self.graph = read_graph(data, name or path)
        self.saved_work = self.graph.work
        self.work = self._drafted_work()
        self._data = data

    @classmethod
    def open(cls, path: str) -> GraphFile:
        return cls(path, read_file(path, limits.GRAPH_BYTES))

    @property
    def has_unsaved_work(self) -> bool:
        return self.work != self.saved_work

    def change(self, work: Work) -> None:
        """Each change goes to the draft at once, so a dropped connection loses nothing."""
        self.work = work
        if self.has_unsaved_work:
            draft = msgspec.json.encode(_Draft(1, work))
            write_atomic(self._draft_path(), draft, mode=0o600)
        else:
            self._delete_draft()

    def discard_changes(self) -> None:
        self.change(self.saved_work)

    def suggested_path(self) -> str:
        """The file itself if it may be written, or else a new name in the nearest folder outside any bundle."""
        if why_protected(self.path) is None:
            return self.path
        folder = os.curdir
        while _is_in_bundle(folder) and not os.path.samefile(folder, os.sep):
            folder = os.path.join(folder, os.pardir)
        stem = os.path.basename(self.path).removesuffix(".gz").removesuffix(".json")
        names = (f"{stem}-reviewed{f'-{number}' if number > 1 else ''}.json" for number in count(1))
        paths = (os.path.normpath(os.path.join(folder, name)) for name in names)
        return next(path for path in paths if not os.path.lexists(path))

    def loss_from_saving(self, path: str) -> Loss | None:
        if not os.path.lexists(path):
            return None
        if not self._is_own(path):
            return Loss.ANOTHER_FILE
        if read_file(path, limits.GRAPH_BYTES) != self._data:
            return Loss.OUTSIDE_CHANGES
        return Loss.EARLIER_WORK if self.work.drops_any_of(self.saved_work) else None

    def save(self, path: str, accepted_loss: Loss | None = None) -> None:
        """Write the graph with the work in it, whole or not at all. `path` is the open file from then on."""
        protection = why_protected(path)
        if protection:
            raise RefusedError(f"{path} {protection}")
        data = with_work(decompressed(self._data, self.path), self.path, self.work)
        if path.lower().endswith(".gz") or (self._is_own(path) and is_gzipped(self._data)):
            data = gzip.compress(data, compresslevel=6, mtime=0)

        loss = self.loss_from_saving(path)
        if loss not in (None, accepted_loss):
            raise RefusedError(f"{path} {loss.value}")
        write_atomic(os.path.realpath(path), data, self._mode_for(path), durable=True)

        self._delete_draft()
        self.path = path
        self.saved_work = self.work
        self._data = data

    def _is_own(self, path: str) -> bool:
        return os.path.realpath(path) == os.path.realpath(self.path)

    def _mode_for(self, path: str) -> int:
        """A file keeps its permissions, and a copy is as private as the original."""
        for existing in (path, self.path):
            with suppress(OSError):
                return stat.S_IMODE(os.stat(existing).st_mode) | stat.S_IWUSR
        return 0o600

    def _draft_path(self) -> str:
        digest = sha256(os.fsencode(os.path.realpath(self.path)))
        return state_path("graph-drafts", digest[-32:] + ".json")

    def _drafted_work(self) -> Work:
        try:
            data = read_file(self._draft_path(), limits.SMALL_FILE_BYTES)
            return msgspec.json.decode(data, type=_Draft).work
        except InputError, ValueError, RecursionError:
            return self.saved_work

    def _delete_draft(self) -> None:
        with suppress(OSError):
            os.unlink(self._draft_path())


def why_protected(path: str) -> str | None:
    """Why no save may go to this path, even if the reviewer agrees."""
    if _is_in_bundle(path):
        return "is in a bundle, which a review must leave as it is"
    if not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        return "is not a regular file"
    if not os.stat(path).st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        return "is read-only"
    return None


def _is_in_bundle(path: str) -> bool:
    """As the path is written, or once its links are followed."""
    spellings = (Path(os.path.abspath(path)), Path(os.path.realpath(path)))
    return any(is_bundle(str(folder)) for each in spellings for folder in (each, *each.parents))
