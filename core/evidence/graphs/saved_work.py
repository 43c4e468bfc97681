"""Work as a graph file holds it.

Pins, supernodes and labels go in `qParams`, as Neuronpedia has them. Notes have a key of their own,
because circuit-tracer's viewer replaces all of `qParams` when it saves.
"""

import json
from typing import Any, Literal

import msgspec

from ...errors import InputError
from ...jsonio import as_utf8, parse_object, strings
from .work import Work

PARAMETERS_KEY = "qParams"
NOTES_KEY = "reviewNotes"


class _Notes(msgspec.Struct, forbid_unknown_fields=True):
    format_version: Literal[1]
    nodes: dict[str, str]


def read_work(parameters: object, notes: object) -> Work:
    """From the values of a file's two keys."""
    if not isinstance(parameters, dict):
        parameters = {}
    pins = [name.strip() for name in strings(_saved_list(parameters.get("pinnedIds")))]
    supernodes = map(strings, _saved_list(parameters.get("supernodes")))
    labels = map(strings, _saved_list(parameters.get("clerps")))
    return Work(
        pins=tuple(filter(None, pins)),
        supernodes=tuple((entry[0], tuple(entry[1:])) for entry in supernodes if entry),
        labels={entry[0]: entry[1] for entry in labels if len(entry) > 1},
        notes=_read_notes(notes) or {},
    )


def with_work(data: bytes, file: str, work: Work) -> bytes:
    """The graph file with this work in it. Only the parts of the work that differ are written anew."""
    values = _top_level_values(as_utf8(data, file), file)
    parameters, notes = (
        json.loads(bytes(values.get(key, b"null"))) for key in (PARAMETERS_KEY, NOTES_KEY)
    )
    saved = read_work(parameters, notes)

    changes: dict[str, object] = {}
    if not isinstance(parameters, dict):
        parameters = {}
    if work.pins != saved.pins:
        changes["pinnedIds"] = work.pins
    if work.supernodes != saved.supernodes:
        changes["supernodes"] = [[title, *names] for title, names in work.supernodes]
    if work.labels != saved.labels:
        labels = list(work.labels.items())
        # circuit-tracer's viewer saves these as JSON text, and cannot open them as a list.
        changes["clerps"] = (
            json.dumps(labels) if isinstance(parameters.get("clerps"), str) else labels
        )
    if changes:
        values[PARAMETERS_KEY] = _encoded(parameters | changes)

    if work.notes != saved.notes:
        if notes is not None and _read_notes(notes) is None:
            raise InputError(
                file, f"has `{NOTES_KEY}` in a form that this release would overwrite unread"
            )
        values[NOTES_KEY] = msgspec.Raw(msgspec.json.encode(_Notes(1, work.notes)))
    return msgspec.json.encode(values) + b"\n"


def _top_level_values(data: bytes, file: str) -> dict[str, msgspec.Raw]:
    """Left undecoded, so that they are written back byte for byte."""
    try:
        return msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    except ValueError, RecursionError:  # only the slower parser reads NaN
        return {key: _encoded(value) for key, value in parse_object(data, file).items()}


def _encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(json.dumps(value).encode())


def _read_notes(value: object) -> dict[str, str] | None:
    try:
        return msgspec.convert(value, _Notes).nodes
    except msgspec.ValidationError:
        return None


def _saved_list(value: object) -> list[Any]:
    """A list as it is, or as a browser saves it: JSON text, or names joined by commas."""
    if isinstance(value, str):
        try:
            return msgspec.json.decode(value, type=list)
        except ValueError, RecursionError:
            return value.split(",")
    return value if isinstance(value, list) else []
