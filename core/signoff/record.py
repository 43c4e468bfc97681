"""The stored form of a sign-off or a reply: an in-toto Statement in a DSSE envelope."""

from enum import StrEnum
from typing import Annotated, Any

import msgspec

from ..errors import InputError
from ..jsonio import Json, objects, parse_object
from ..review.diff import ClaimSnapshot

SIGNOFF_FORMAT_VERSION = 2
REPLY_FORMAT_VERSION = 1
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:circuit-review:signoff"
REPLY_TYPE = "urn:circuit-review:reply"

Name = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]{1,200}\Z")]


class Decision(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"

    @property
    def past_tense(self) -> str:
        return "approved" if self is Decision.APPROVE else "rejected"


class RowRecord(msgspec.Struct, frozen=True):
    replay_id: str
    gates: dict[str, str]
    level: str | None
    model_replay: str
    note: str
    claim: ClaimSnapshot | None = None  # format 1 lacks it


class Predicate(msgspec.Struct, frozen=True):
    format_version: int
    decision: Decision
    reviewer: Name
    time: str  # UTC with microseconds, so that it sorts as text
    note: str
    # Payload digests of this reviewer's earlier records: an order that needs no clock.
    supersedes: list[str]
    status: str
    strict: bool
    min_level: str | None
    rows: list[RowRecord]
    cited_files: int
    cited_files_absent: int
    model_replay: str
    files: dict[str, str]
    tool_version: str
    release_authorized: bool
    # Format 1 lacks these two.
    claim_files: list[str] = []  # those of `files` that are claims or evidence
    resolves: list[str] = []  # payload digests of the rejections that this approval ends


class Subject(msgspec.Struct, frozen=True):
    name: str
    digest: dict[str, str]


class Statement(msgspec.Struct, frozen=True):
    type: str = msgspec.field(name="_type")
    subject: tuple[Subject]
    predicate_type: str = msgspec.field(name="predicateType")
    predicate: Predicate

    @property
    def bundle_digest(self) -> str:
        return f"sha256:{self.subject[0].digest.get('sha256')}"


class ReplyPredicate(msgspec.Struct, frozen=True):
    format_version: int
    author: Name
    time: str
    note: str
    to: list[str]  # payload digests of the rejections that it answers
    row: str | None
    tool_version: str


class ReplyStatement(msgspec.Struct, frozen=True):
    type: str = msgspec.field(name="_type")
    subject: tuple[Subject]
    predicate_type: str = msgspec.field(name="predicateType")
    predicate: ReplyPredicate


class Signature(msgspec.Struct, frozen=True):
    sig: bytes
    keyid: str = ""  # a hint; the key that counts is the one inside the signature


class Envelope(msgspec.Struct, frozen=True):
    payload_type: str = msgspec.field(name="payloadType")
    payload: bytes
    signatures: Annotated[list[Signature], msgspec.Meta(max_length=1)]


class NewerFormatError(InputError):
    """The record may be sound, but this release cannot tell what it decides."""


class NewerReplyError(NewerFormatError):
    """Whatever it says, a reply decides nothing."""


def signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def pretty(record: Statement | ReplyStatement | Envelope) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def open_record(data: bytes, file: str) -> tuple[Envelope, Statement | ReplyStatement]:
    document = parse_object(data, file)
    _standardise_base64(document, "payload")
    for _, signature in objects(document.get("signatures")):
        _standardise_base64(signature, "sig")
    try:
        envelope = msgspec.convert(document, Envelope)
        payload = parse_object(envelope.payload, file)
        is_reply = payload.get("predicateType") == REPLY_TYPE
        if _version(payload) > (REPLY_FORMAT_VERSION if is_reply else SIGNOFF_FORMAT_VERSION):
            error = NewerReplyError if is_reply else NewerFormatError
            raise error(file, "was written by a newer release; upgrade to read it")
        kind: Any = ReplyStatement if is_reply else Statement
        statement: Statement | ReplyStatement = msgspec.convert(payload, kind)
    except msgspec.ValidationError:
        raise InputError(file, "is not a whole sign-off record") from None
    types = (envelope.payload_type, statement.type, statement.predicate_type)
    if types != (PAYLOAD_TYPE, STATEMENT_TYPE, REPLY_TYPE if is_reply else PREDICATE_TYPE):
        raise InputError(file, "is some other kind of attestation")
    return envelope, statement


def _standardise_base64(holder: Json, key: str) -> None:
    """DSSE also allows the URL-safe alphabet, whose writers often leave out the padding."""
    text = holder.get(key)
    if isinstance(text, str):
        holder[key] = text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4)


def _version(payload: Json) -> int:
    predicate = payload.get("predicate")
    version = predicate.get("format_version") if isinstance(predicate, dict) else None
    return version if isinstance(version, int) else 0
