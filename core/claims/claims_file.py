"""An author's claims.toml."""

import difflib
import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import msgspec

from .. import limits
from ..errors import InputError, ReviewError
from ..jsonio import Json, decode
from ..storage import read_file
from .claim import AnyClaim, Claim, Scope, claim_class
from .levels import parse_level
from .quoting import quote_name
from .toml_files import parse_toml

CLAIM_ID = r"\w[\w.-]{0,99}"


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    scope: Json = {}
    claim: list[Json] = []
    sources: list[str] = []


class _SharedExclusions(msgspec.Struct):
    exclusions: tuple[str, ...] = ()


class FieldError(ReviewError):
    """A key of a table is unknown, or its value is wrong."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class ClaimsFile(NamedTuple):
    file: str
    data: bytes  # empty for claims that were made in Python
    scope: Scope
    claims: tuple[Claim, ...]
    sources: tuple[str, ...] = ()
    exclusions: tuple[str, ...] = ()  # those under [scope]; each claim has them too

    def path(self, name: str) -> str:
        """A file that the claims name, relative to their own."""
        if "\0" in name:
            raise InputError(self.file, f"{quote_name(name)} is not a possible file name")
        return os.path.join(os.path.dirname(self.file), os.path.expanduser(name.replace("\\", "/")))

    def require_claims(self) -> None:
        if not self.claims:
            raise InputError(self.file, "has no [[claim]]")


def load_claims(path: str) -> ClaimsFile:
    return parse_claims(read_file(path, limits.SMALL_FILE_BYTES), path)


def load_groups(path: str) -> Json:
    """A file with the keys of one circuit claim, whose components stand under [groups]."""
    text = decode(read_file(path, limits.SMALL_FILE_BYTES), path)
    fields = parse_toml(text, path)
    if "groups" not in fields:
        raise InputError(
            path, "has no [groups]; a file of several claims is measured by `experiment run`"
        )
    try:
        make_claim(fields, Scope())
    except FieldError as error:
        raise InputError(path, str(error), _line(text, 0, error.key)) from None
    return fields


def id_from_path(path: str) -> str:
    return re.sub(r"[^\w.-]", "-", os.path.splitext(os.path.basename(path))[0]).lstrip("-.")[:100]


def parse_claims(data: bytes, file: str) -> ClaimsFile:
    text = decode(data, file)
    parsed = parse_toml(text, file)
    claims: list[Claim] = []
    number = 0
    try:
        document = _convert(parsed, _Document)
        shared = _convert(document.scope, _SharedExclusions).exclusions
        scope = make_scope(
            {key: value for key, value in document.scope.items() if key != "exclusions"}
        )
        if len(document.claim) > limits.ROWS:
            count = len(document.claim)
            raise InputError(file, f"has {count:,} claims, past the limit of {limits.ROWS:,}")
        for fields in document.claim:
            number += 1
            if "id" not in fields:
                raise FieldError("", "it has no `id`")
            claim = make_claim(fields, scope)
            own = set(claim.exclusions)
            added = [name for name in shared if name not in own]
            claims.append(msgspec.structs.replace(claim, exclusions=(*claim.exclusions, *added)))
    except FieldError as error:
        subject = f"claim {number}: " if number else ""
        raise InputError(file, f"{subject}{error}", _line(text, number, error.key)) from None
    ids = set()
    for claim in claims:
        if claim.id.lower() in ids:
            raise InputError(file, f"two claims have the id {quote_name(claim.id)}")
        ids.add(claim.id.lower())
    return ClaimsFile(file, data, scope, tuple(claims), tuple(document.sources), shared)


def make_scope(fields: Mapping[str, Any]) -> Scope:
    return _convert(fields, Scope)


def make_claim(stated: Mapping[str, Any], scope: Scope) -> Claim:
    """From the keys of a [[claim]] table."""
    fields = dict(stated)
    if "scope" in fields:
        raise FieldError("scope", "the scope is stated once for all claims, under [scope]")
    if isinstance(fields.get("level"), str):
        try:
            fields["level"] = parse_level(fields["level"]) if fields["level"] else None
        except ReviewError as error:
            raise FieldError("level", str(error)) from None
    claim = _convert(fields, claim_class(fields))
    if not re.fullmatch(CLAIM_ID, claim.id):
        raise FieldError(
            "id",
            f"the id {quote_name(claim.id)} names files, so use only letters, digits, - _ and .",
        )
    return msgspec.structs.replace(claim, scope=scope)


def _convert[Table: msgspec.Struct](fields: Mapping[str, Any], table: type[Table]) -> Table:
    choices = _choices(table)
    tidied = {
        key: value.strip().lower() if key in choices and isinstance(value, str) else value
        for key, value in fields.items()
    }
    try:
        return msgspec.convert(tidied, table)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
    unknown = re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL)
    if unknown:
        raise FieldError(
            unknown[1], f"{quote_name(unknown[1])} is not a known key{_hint(unknown[1], table)}"
        )
    key = "".join(re.findall(r"\.(\w+)", place)[:1])
    cause = cause[0].lower() + cause[1:]
    if "`str`, got `float`" in cause:
        cause += '; write a head in quotes, as "9.10"'
    if key in choices:
        cause = f"{quote_name(fields.get(key))} is not a value that it takes"
        cause += f"; write {' or '.join(choices[key])}"
    raise FieldError(key, f"`{key}`: {cause}" if key else cause)


@cache
def _choices(table: type[msgspec.Struct]) -> dict[str, list[str]]:
    """The words that each key takes, for those that take only a few."""
    choices = {}
    for field in msgspec.structs.fields(table):
        for kind in _alternatives(msgspec.inspect.type_info(field.type)):
            if isinstance(kind, msgspec.inspect.EnumType):
                choices[field.name] = [member.value for member in kind.cls]
            elif isinstance(kind, msgspec.inspect.LiteralType):
                choices[field.name] = list(map(str, kind.values))
    return choices


def _alternatives(kind: msgspec.inspect.Type) -> tuple[msgspec.inspect.Type, ...]:
    if isinstance(kind, msgspec.inspect.Metadata):
        kind = kind.type
    return kind.types if isinstance(kind, msgspec.inspect.UnionType) else (kind,)


def _hint(key: str, table: type[msgspec.Struct]) -> str:
    if key == "sources":
        return "; it belongs above the first [table]"
    if issubclass(table, Claim) and any(
        key in kind.__struct_fields__ for kind in AnyClaim.__args__
    ):
        return f" of a {table.__struct_config__.tag} claim"
    close = difflib.get_close_matches(key.lower(), table.__struct_fields__, 1)
    return f"; is it `{close[0]}`?" if close else ""


def _line(text: str, claim_number: int, key: str) -> int:
    starts = [0, *(match.start() for match in re.finditer(r"(?m)^[ \t]*\[\[claim\]\]", text))]
    start = starts[min(claim_number, len(starts) - 1)]
    place = re.compile(rf"(?m)^[ \t\[]*{re.escape(key)}\b").search(text, start)
    return text.count("\n", 0, place.start() if place else start) + 1
