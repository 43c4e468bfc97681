"""The one reader of prompt files: JSON Lines, a JSON array, a JSON object with `prompts`, or CSV."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from .. import limits
from ..errors import InputError, ReviewError
from ..jsonio import Json, decode, parse_json, parse_object
from ..records import column_name, read_records
from ..storage import read_file
from .claim import Scope
from .prompts import (
    PAIR_ID,
    SEED,
    SPLIT,
    TEMPLATE,
    Pair,
    Prompt,
    PromptSet,
    Split,
    Token,
    read_split,
)
from .quoting import quote_name

# Ours first, then the spellings of EAP-IG, auto-circuit and feature-circuits.
_CLEAN = ("clean", "clean_prefix")
_CORRUPT = ("corrupt", "corrupted", "patch_prefix")
_ANSWERS = ("answers", "answer", "answer_id", "clean_answer", "correct_idx", "clean_answer_idx")
_DISTRACTORS = (
    "distractors",
    "distractor",
    "distractor_id",
    "wrong_answers",
    "patch_answer",
    "incorrect_idx",
    "corrupted_answer_idx",
)
_SETS = ("answers", "distractors", "wrong_answers")
_KNOWN = (*_CLEAN, *_CORRUPT, *_ANSWERS, *_DISTRACTORS, PAIR_ID, SPLIT, "positions")
_POSITION_COLUMN = re.compile(r"\s*positions?[._@ ](.+)", re.IGNORECASE)

Line = int | None


def load_prompts(path: str, scope: Scope) -> PromptSet:
    return read_prompts(read_file(path, limits.DOCUMENT_BYTES), path, scope)


def read_prompts(data: bytes, file: str, scope: Scope) -> PromptSet:
    """Only `clean` is required here. What a metric needs is asked for when it is measured."""
    if len(data) > limits.DOCUMENT_BYTES:
        size, limit = limits.size_text(len(data)), limits.size_text(limits.DOCUMENT_BYTES)
        raise InputError(file, f"is {size}, past the limit of {limit}")
    if data.startswith((b"PK\x03\x04", b"PAR1", b"\x80", b"\x1f\x8b")):
        raise InputError(file, "is a binary file; save the prompts as JSON Lines or CSV")
    text = plain_text(data, file)
    mapping = {column_name(ours): column_name(theirs) for ours, theirs in scope.columns.items()}
    unknown = [ours for ours in scope.columns if column_name(ours) not in (*_KNOWN, TEMPLATE, SEED)]
    if unknown:
        raise InputError(
            file,
            f"no column of ours is called {quote_name(min(unknown))}, so none can be mapped to it",
        )
    pairs: list[Pair] = []
    names_pairs = states_splits = False
    for line, record in _records(text, file, mapping):
        number = len(pairs) + 1
        try:
            fields = _fields(record, mapping)
            has_id, has_split = PAIR_ID in fields, SPLIT in fields
            if pairs and (has_id, has_split) != (names_pairs, states_splits):
                key = PAIR_ID if has_id != names_pairs else SPLIT
                raise ReviewError(f"it and the first pair must both have `{key}`, or neither")
            names_pairs, states_splits = has_id, has_split
            pairs.append(_pair(fields, number, line, scope.holdout))
        except ReviewError as error:
            raise InputError(file, f"pair {number}: {error}", line) from None
    if not pairs:
        raise InputError(file, "holds no pair")
    if _is_table(text):
        _refuse_footer(pairs, file)
    _refuse_clashes(pairs, file)
    has_splits = states_splits or scope.holdout
    prompts = PromptSet(file, digested_form(text), tuple(pairs), names_pairs, has_splits)
    if stated_digest(scope) not in (None, prompts.digest):
        raise InputError(file, f"does not match the claim's prompt digest: it has {prompts.digest}")
    return prompts


def plain_text(data: bytes, file: str) -> str:
    return re.sub(r"\r\n?", "\n", decode(data, file))


def digested_form(text: str) -> bytes:
    return (text.rstrip() + "\n").encode()


def stated_digest(scope: Scope) -> str | None:
    digits = scope.prompt_digest.lower().removeprefix("sha256:")
    return f"sha256:{digits}" if digits else None


def _is_table(text: str) -> bool:
    return not text.lstrip().startswith(("{", "["))


def _records(text: str, file: str, mapping: Mapping[str, str]) -> Iterator[tuple[Line, Json]]:
    start = text.lstrip()[:1]
    if not start:
        raise InputError(file, "is empty")
    if _is_table(text):
        yield from _table_records(text, file, mapping)
        return
    first_line = text.lstrip().partition("\n")[0].rstrip()
    is_whole_object = start == "{" and first_line.endswith("}")
    if is_whole_object and not re.search(r'"prompts"\s*:\s*\[', first_line):
        lines = text.split("\n")
        _refuse_too_many(sum(bool(line.strip()) for line in lines), file)
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield number, parse_object(line.encode(), file, number)
        return
    document = parse_json(text.encode(), file)
    shared = {}
    if isinstance(document, dict):
        shared = {"positions": document["word_idxs"]} if document.get("word_idxs") else {}
        document = document.get("prompts", [document])
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise InputError(
            file, "needs a list of objects, each with a `clean` and a `corrupt` prompt"
        )
    _refuse_too_many(len(document), file)
    for item in document:
        yield None, shared | item


def _refuse_too_many(count: int, file: str) -> None:
    if count > limits.PAIRS:
        raise InputError(file, f"has {count:,} pairs, past the limit of {limits.PAIRS:,}")


def _table_records(text: str, file: str, mapping: Mapping[str, str]) -> Iterator[tuple[Line, Json]]:
    records = read_records(text, file, {*_KNOWN, *mapping.values()}, verbatim=True)
    ours = {theirs: name for name, theirs in mapping.items()}
    if not {ours.get(name, name) for name in records.columns} & set(_CLEAN):
        cause = (
            "has no column called `clean`; prompts are read from JSON Lines, JSON, or CSV with a "
            "header. To read other names, map them with `columns`, or --column for `audit`"
        )
        raise InputError(file, cause, records.header_line)
    for row, line in enumerate(records.lines):
        record = {
            records.titles[name]: _typed(ours.get(name, name), column[row])
            for name, column in records.columns.items()
            if column[row]
        }
        yield line, record


# Every pair has the same few keys.
_normalised = lru_cache(maxsize=limits.COLUMNS)(column_name)


@lru_cache(maxsize=limits.COLUMNS)
def _holds_indexes(name: str) -> bool:
    is_token_id = name.endswith(("_idx", "_id")) and name != PAIR_ID
    return is_token_id or bool(_POSITION_COLUMN.fullmatch(name))


def _typed(name: str, cell: str) -> Any:
    """A cell is text, unless its column is one that pandas fills with ids, lists or dictionaries."""
    bare = cell.strip()
    is_index = _holds_indexes(name)
    if is_index and re.fullmatch(r"-?[0-9]{1,9}(\.0)?", bare):
        return int(float(bare))
    holds_ids = name in _KNOWN and re.fullmatch(r"\[\d+(, ?\d+)+\]", bare)
    if holds_ids or ((is_index or name in (*_SETS, "positions")) and bare.startswith(("[", "{"))):
        try:
            return ast.literal_eval(bare)
        except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
            return cell
    return cell


def _fields(record: Json, mapping: Mapping[str, str]) -> Json:
    """A record's filled values by normalised name, with every position under `positions`."""
    if len(record) > limits.COLUMNS:
        raise ReviewError(f"it has {len(record):,} keys, past the limit of {limits.COLUMNS}")
    fields: Json = {}
    positions = {}
    for key, value in record.items():
        position = _POSITION_COLUMN.fullmatch(key)
        if _holds_indexes(key):
            value = _as_index(value)
        if position and type(value) in (int, str):
            positions[position[1].strip()] = value
        elif value is not None and value != "":
            fields[_normalised(key)] = value
    # Alone, `correct_idx` need not be a token: in one public file it is a year.
    has_both_indexes = "incorrect_idx" in fields or "incorrect_idx" in mapping
    fields = _mapped(fields, mapping)
    if not has_both_indexes and "correct_idx" not in mapping:
        fields.pop("correct_idx", None)
    stated = fields.get("positions", {})
    if not isinstance(stated, dict) or not set(map(type, stated.values())) <= {int, str}:
        raise ReviewError("`positions` must give each name a token's index or its text")
    return fields | {"positions": stated | positions}


def _as_index(value: object) -> object:
    """pandas turns a column of whole numbers into floats if one is missing, and that one into NaN."""
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() else value


def _mapped(fields: Json, mapping: Mapping[str, str]) -> Json:
    """A mapped column wins over every other spelling of the same thing."""
    for ours, theirs in mapping.items():
        if theirs not in fields:
            raise ReviewError(
                f"it has nothing under {quote_name(theirs)}, which is mapped to `{ours}`"
            )
    replaced = set(mapping.values())
    for spellings in (_CLEAN, _CORRUPT, _ANSWERS, _DISTRACTORS):
        if mapping.keys() & spellings:
            replaced.update(spellings)
    kept = {key: value for key, value in fields.items() if key not in replaced}
    return kept | {ours: fields[theirs] for ours, theirs in mapping.items()}


def _pair(fields: Json, number: int, line: Line, held_out_by_default: bool) -> Pair:
    clean = _prompt(fields, _CLEAN)
    if clean is None:
        raise ReviewError("it has no `clean` prompt")
    split = read_split(
        str(fields.get(SPLIT, Split.HOLDOUT if held_out_by_default else Split.DISCOVERY))
    )
    if split is None:
        raise ReviewError("`split` is neither discovery nor holdout")
    unnamed = f"line-{line}" if line else f"pair-{number}"
    labels = {
        key: str(value).strip()
        for key, value in fields.items()
        if key and key not in _KNOWN and isinstance(value, str | int | float)
    }
    return Pair(
        number=number,
        line=line,
        id=str(fields.get(PAIR_ID, "")).strip() or unnamed,
        split=split,
        clean=clean,
        corrupt=_prompt(fields, _CORRUPT),
        answers=_tokens(fields, _ANSWERS),
        distractors=_tokens(fields, _DISTRACTORS),
        positions=fields["positions"],
        labels=labels,
    )


def _prompt(fields: Json, spellings: tuple[str, ...]) -> Prompt | None:
    key = next((key for key in spellings if key in fields), None)
    value = fields.get(key or "")
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(type(item) is int and item >= 0 for item in value):
        return tuple(value)
    raise ReviewError(f"`{key}` is neither text nor a list of token ids")


def _tokens(fields: Json, spellings: tuple[str, ...]) -> tuple[Token, ...]:
    key = next((key for key in spellings if key in fields), None)
    if key is None:
        return ()
    items = fields[key] if isinstance(fields[key], list) else [fields[key]]
    needs_ids = key.endswith(("_idx", "_id"))
    for item in items:
        is_id = type(item) is int and item >= 0
        if not is_id and (needs_ids or not isinstance(item, str) or not item):
            raise ReviewError(
                f"`{key}` must hold {'token ids' if needs_ids else 'text or token ids'}"
            )
    return tuple(dict.fromkeys(items))


def _refuse_footer(pairs: list[Pair], file: str) -> None:
    """Such as a total, a source or a closing code fence under a table."""
    *others, last = pairs
    if others and last.corrupt is None and all(pair.corrupt is not None for pair in others):
        cause = "only the last row has no `corrupt` prompt; delete it, if it is not a pair"
        raise InputError(file, cause, last.line)


def _refuse_clashes(pairs: list[Pair], file: str) -> None:
    by_id: dict[str, Pair] = {}
    by_prompt: dict[Prompt, Pair] = {}
    for pair in pairs:
        other = by_id.setdefault(pair.id, pair)
        if other is not pair:
            raise InputError(
                file, f"pair {pair.number} has the same id as pair {other.number}", pair.line
            )
        prompt = pair.clean.strip() if isinstance(pair.clean, str) else pair.clean
        other = by_prompt.setdefault(prompt, pair)
        if other.split != pair.split:
            cause = f"the clean prompt of pair {pair.number} is in both splits: pair {other.number} has it too"
            raise InputError(file, cause, pair.line)
        for key in (TEMPLATE, SEED):
            if bool(pair.labels.get(key)) != bool(pairs[0].labels.get(key)):
                cause = f"pair {pair.number} and the first pair must both have `{key}`, or neither"
                raise InputError(file, cause, pair.line)
