"""An author's claims.toml."""

import difflib
import hashlib
import os
import re
import tomllib
from typing import Annotated, Literal, NamedTuple

import msgspec

from .. import limits
from ..errors import InputError, ReviewError
from ..jsonio import Json, decode
from ..passport.claim import claim_digest
from ..passport.types import parse_level
from ..privacy import needle_kind, quote
from ..storage import open_regular, read_file, sha256

DEFAULT_DOSES = [0.25, 0.5, 0.75, 1.5]
Position = int | Literal["changed", "all"]


class Scope(msgspec.Struct, forbid_unknown_fields=True):
    model: str = ""
    revision: str = ""
    behaviour: str = ""
    metric: str = ""
    grain: str = ""
    pairs: str = ""
    pairs_public: bool = False
    prompt_digest: str = ""
    prepend_bos: bool = False


class Route(msgspec.Struct, kw_only=True):
    """The part of a claim that says what to measure."""

    candidate: list[str] = []
    receivers: list[str] = []
    receiver_input: Literal["q", "k", "v"] | None = None
    rival: list[str] = []
    position: Position = -1
    doses: list[Annotated[float, msgspec.Meta(ge=-100, le=100)]] | None = None
    exclusions: list[str] = []


class Claim(Route, forbid_unknown_fields=True):
    id: str
    wording: str = ""
    level: str = ""
    limits: str = ""
    graph: str = ""
    evidence: str = ""
    inhibition: str = ""
    injection: str = ""
    labels: dict[str, str] = {}
    frozen: str = ""


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    scope: Scope = msgspec.field(default_factory=Scope)
    claim: list[Claim] = []
    sources: list[str] = []


class Claims(NamedTuple):
    file: str
    data: bytes
    scope: Scope
    claims: list[Claim]
    sources: list[str]

    def path(self, name: str) -> str:
        """A file that the claims name, relative to their own."""
        if "\0" in name:
            raise InputError(self.file, f"{quote(name)} is not a possible file name")
        return os.path.join(os.path.dirname(self.file), os.path.expanduser(name.replace("\\", "/")))

    def prompts(self) -> bytes | None:
        if not self.scope.pairs:
            return None
        return read_prompts(self.path(self.scope.pairs), self.scope.prompt_digest)

    @property
    def model_is_folder(self) -> bool:
        return bool(self.scope.model) and os.path.isdir(self.path(self.scope.model))

    def stated_scope(self, prompts: bytes | None) -> Json:
        """The scope as a row carries it."""
        scope = msgspec.structs.asdict(self.scope)
        del scope["pairs"]
        if needle_kind(self.scope.model):
            scope["model"] = os.path.basename(os.path.normpath(self.scope.model))
        scope["model_source"] = "folder" if self.model_is_folder else "hub"
        scope["pairs_public"] = self.scope.pairs_public and prompts is not None
        scope["prompt_digest"] = self.scope.prompt_digest if prompts is None else sha256(prompts)
        return scope


def read_prompts(path: str, digest: str = "") -> bytes:
    """A prompt file in UTF-8 with plain line ends, so that its digest does not depend on the editor."""
    text = decode(read_file(path, limits.DOCUMENT_BYTES), path)
    data = (re.sub(r"\r\n?", "\n", text).rstrip() + "\n").encode()
    if digest and sha256(data) != "sha256:" + digest.lower().removeprefix("sha256:"):
        raise InputError(path, f"does not match the claim's prompt digest: it has {sha256(data)}")
    return data


def frozen_claim(claims: Claims, claim: Claim, scope: Json, default_doses: list[float]) -> Json:
    """The claim as a row carries it. A digest that the author froze earlier is kept, for the gate to compare."""
    stated = {"wording": claim.wording, "limits": claim.limits}
    stated_route = {key: getattr(claim, key) for key in Route.__struct_fields__}
    doses = sorted({*(default_doses if claim.doses is None else claim.doses)})
    record = {**stated, **stated_route, "doses": doses, "scope": scope}
    if claim.graph:  # its pins and the author's labels say which features are claimed
        with open_regular(path := claims.path(claim.graph), path) as file:
            record["graph"] = sha256(hashlib.file_digest(file, "sha256").digest() + repr(sorted(claim.labels)).encode())
    return {**record, "frozen_digest": claim.frozen or claim_digest(record)}


def load_claims(path: str) -> Claims:
    return parse_claims(read_file(path, limits.SMALL_FILE_BYTES), path)


def parse_claims(data: bytes, file: str) -> Claims:
    text = decode(data, file)
    try:
        document = msgspec.convert(tomllib.loads(text), _Document)
    except msgspec.ValidationError as error:
        raise _named(str(error), text, file) from None
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"is not valid TOML: {str(error).partition('; use sys.')[0]}") from None
    seen = set()
    for claim in document.claim:
        if not re.fullmatch(r"\w[\w.-]{0,99}", claim.id):
            raise InputError(file, f"the id {quote(claim.id)} names files, so use only letters, digits, - _ and .")
        if claim.id.lower() in seen:
            raise InputError(file, f"two claims have the id {quote(claim.id)}")
        seen.add(claim.id.lower())
        try:
            claim.level = claim.level and parse_level(claim.level)
        except ReviewError as error:
            raise InputError(file, f"claim {quote(claim.id)}: {error}") from None
    return Claims(file, data, document.scope, document.claim, document.sources)


def _named(error: str, text: str, file: str) -> InputError:
    cause, _, at = error.partition(" - at ")
    cause, key = cause[0].lower() + cause[1:], "".join(re.findall(r"\.(\w+)", at)[-1:])
    if unknown := re.fullmatch(r"object contains unknown field `(.*)`", cause, re.DOTALL):
        holder = Claim if "claim" in at else Scope if at else _Document
        key, close = unknown[1], difflib.get_close_matches(unknown[1].lower(), holder.__struct_fields__, 1)
        hint = "; it belongs above the first [table]" if key == "sources" else f"; is it `{close[0]}`?" if close else ""
        cause = f"{quote(key)} is not a known key{hint}"
    elif "Expected `str`, got `float`" in error:
        cause += '; write a head in quotes, as "9.10"'
    number = int(found[1]) + 1 if (found := re.search(r"claim\[(\d+)\]", at)) else 0
    starts = [0, *(match.start() for match in re.finditer(r"(?m)^[ \t]*\[\[claim\]\]", text))]
    start = starts[min(number, len(starts) - 1)]
    place = re.compile(rf"(?m)^[ \t\[]*{re.escape(key)}\b").search(text, start)
    subject = (f"claim {number}: " if number else "") + ("" if unknown or key in ("", "claim") else f"`{key}`: ")
    return InputError(file, subject + cause, text.count("\n", 0, place.start() if place else start) + 1)
