"""Circuits written as one edge after another: a table, or a JSON list or object of edges."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...errors import InputError, ReviewError
from ...jsonio import Json, finite
from ...privacy import type_name
from ...records import column_name, read_records
from ..circuit import Circuit
from ..quoting import quote_name
from .builder import CircuitBuilder, refuse_too_many

SOURCE = ("source", "src", "from", "parent", "sender")
TARGET = ("target", "dest", "dst", "destination", "to", "child", "receiver")
_SCORE = ("score", "prune_score", "weight", "attribution", "effect_size")
_MEMBER = ("in_graph", "in_circuit", "present")
_HEAD_INPUT = ("qkv", "input", "key")
_POSITION = ("seq_idx", "position", "pos")
_FLAGS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}
_ABSENT = ("", "none", "null", "nan", "na", "n/a")


class Row(NamedTuple):
    source: str
    target: str
    score: float | None = None
    member: bool = True


class _Columns(NamedTuple):
    source: str
    target: str
    score: str | None
    member: str | None
    head_input: str | None
    position: str | None


def number(value: object) -> float | None:
    if value is None or type(value) is float:
        return value
    if isinstance(value, str):
        if value.lower() in _ABSENT:
            return None
        try:
            return float(value.replace("−", "-"))
        except ValueError:
            pass
    elif finite(value) is not None:
        return finite(value)
    raise ReviewError(f"the score {quote_name(value)} is not a number")


def flag(value: object) -> bool:
    if value is None or type(value) is bool:
        return bool(value)
    if str(value).lower() not in _FLAGS:
        raise ReviewError(f"{quote_name(value)} is neither true nor false")
    return _FLAGS[str(value).lower()]


def read_table(text: str, file: str) -> Circuit:
    records = read_records(text, file, (*SOURCE, *TARGET, *_SCORE))
    if not records.columns.keys() & {*SOURCE, *TARGET}:
        raise ReviewError(
            "is not a circuit: it is neither JSON, nor Graphviz, nor a table of `source` and `target`"
        )
    columns = _columns(records.columns)
    cells = {name: records.columns[name] for name in columns if name}
    if columns.score and records.separator != ",":
        cells[columns.score] = [cell.replace(",", ".") for cell in cells[columns.score]]
    builder = CircuitBuilder(whole_heads=_has_whole_heads(cells[columns.target]))
    for index, line in enumerate(records.lines):
        try:
            builder.add(*_row({name: column[index] for name, column in cells.items()}, columns))
        except ReviewError as error:
            raise InputError(file, str(error), line) from None
    return builder.circuit()


def read_list(items: list[object]) -> Circuit:
    refuse_too_many(len(items))
    rows = []
    for place, item in enumerate(items, 1):
        try:
            rows.append(_item(item))
        except ReviewError as error:
            raise ReviewError(f"edge {place}: {error}") from None
    builder = CircuitBuilder(whole_heads=_has_whole_heads([row.target for row in rows]))
    for place, row in enumerate(rows, 1):
        try:
            builder.add(*row)
        except ReviewError as error:
            raise ReviewError(f"edge {place}: {error}") from None
    return builder.circuit()


def read_mapping(document: Json) -> Circuit:
    """Edge names with their scores, or a sweep that holds one circuit under each threshold."""
    if document and all(re.fullmatch(r"-?[0-9.]+(e-?[0-9]+)?", key) for key in document):
        if len(document) > 1:
            raise ReviewError(
                f"holds {len(document)} circuits, one for each threshold; save one of them alone"
            )
        (inner,) = document.values()
        if isinstance(inner, dict):
            return read_mapping(inner)
        if isinstance(inner, list):
            return read_list(inner)
    if not any("->" in key or "hook_" in key for key in document):
        raise ReviewError(
            'is not a circuit: it has no "edges" or "nodes", and is not a list of edges'
        )
    refuse_too_many(len(document))
    return read_list([[*_split(name), score] for name, score in document.items()])


def _split(name: str) -> list[str]:
    """`A9.6->Resid End`, or two hooks with nothing between them."""
    ends = re.split(r"->|(?<=\])(?=blocks\.|hook_)", name)
    if len(ends) != 2:
        raise ReviewError(f'{quote_name(name)} is not an edge, as "a9.h6->logits" is')
    return ends


def _item(item: object) -> Row:
    match item:
        case str(name):
            source, target = _split(name)
            return Row(source, target)
        case [str(source), str(target)]:
            return Row(source, target)
        case [str(source), str(target), bool(member)]:
            return Row(source, target, None, member)
        case [str(source), str(target), score]:
            return Row(source, target, number(score))
        case [str(hook), index, str(other_hook), other_index, *rest] if len(rest) < 2:
            return _item([f"{hook}{index}", f"{other_hook}{other_index}", *rest])
        case dict():
            cells = {column_name(key): value for key, value in item.items()}
            return _row(cells, _columns(cells))
    raise ReviewError(f"it is {type_name(item)}, not [source, target] or [source, target, score]")


def _columns(names: Collection[str]) -> _Columns:
    def find(spellings: Sequence[str]) -> str | None:
        found = [name for name in spellings if name in names]
        if len(found) > 1 and found[0] != spellings[0]:
            raise ReviewError(
                f"has both `{found[0]}` and `{found[1]}`; call the one to read `{spellings[0]}`"
            )
        return found[0] if found else None

    source, target = find(SOURCE), find(TARGET)
    if not source or not target:
        raise ReviewError("needs the columns `source` and `target`")
    return _Columns(source, target, find(_SCORE), find(_MEMBER), find(_HEAD_INPUT), find(_POSITION))


def _row(cells: Json, columns: _Columns) -> Row:
    source, target = cells[columns.source], cells[columns.target]
    if not isinstance(source, str) or not isinstance(target, str):
        raise ReviewError("its source and target must be text, since the number 9.10 reads as 9.1")
    if columns.position and str(cells[columns.position]).lower() not in _ABSENT:
        raise ReviewError(
            f"`{columns.position}` names a token position, and an edge here holds for all tokens"
        )
    letter = str(cells[columns.head_input]).lower() if columns.head_input else ""
    if letter in ("q", "k", "v") and not target.lower().rstrip(">").endswith(letter):
        target += f"<{letter}>"
    score = number(cells[columns.score]) if columns.score else None
    return Row(source, target, score, flag(cells[columns.member]) if columns.member else True)


def _has_whole_heads(targets: Sequence[str]) -> bool:
    """auto-circuit with `separate_qkv=False` gives each head one input, which feeds its q, k and v."""
    names = {name.lower() for name in targets}
    return "resid end" in names and not any(
        name.endswith((".q", ".k", ".v", ">")) for name in names
    )
