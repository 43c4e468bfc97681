"""A half-written review, kept in the reviewer's own folder so that it survives a dropped connection."""

import os
from contextlib import suppress

import msgspec

from .. import limits
from ..errors import InputError
from ..privacy import scrub
from ..storage import read_file, sha256, state_path, write_atomic


class Draft(msgspec.Struct):
    format_version: int = 1
    reviewer: str = ""
    note: str = ""
    row_notes: dict[str, str] = {}

    @property
    def is_started(self) -> bool:
        return bool(self.note or self.row_notes)


def _path(bundle: str) -> str:
    return state_path("drafts", sha256(os.fsencode(os.path.realpath(bundle)))[-32:] + ".json")


def load_draft(bundle: str) -> Draft:
    try:
        return msgspec.json.decode(read_file(_path(bundle), limits.SMALL_FILE_BYTES), type=Draft)
    except InputError, ValueError, RecursionError:
        return Draft()


def save_draft(bundle: str, draft: Draft) -> None:
    notes = {name: scrub(note) for name, note in draft.row_notes.items()}
    kept = Draft(reviewer=scrub(draft.reviewer), note=scrub(draft.note), row_notes=notes)
    write_atomic(_path(bundle), msgspec.json.encode(kept), mode=0o600)


def discard_draft(bundle: str) -> None:
    with suppress(OSError):
        os.unlink(_path(bundle))
