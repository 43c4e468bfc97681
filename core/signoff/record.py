"""The stored form of a sign-off: an in-toto Statement in a DSSE envelope."""

from typing import Annotated, Literal

import msgspec

from ..errors import InputError
from ..jsonio import parse_object

SIGNOFF_FORMAT_VERSION = 1
APPROVE, REJECT = "approve", "reject"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:circuit-review:signoff"


class RowRecord(msgspec.Struct, frozen=True):
    replay_id: str
    gates: dict[str, str]
    level: str | None
    model_replay: str
    note: str


class Predicate(msgspec.Struct, frozen=True):
    format_version: int
    decision: Literal["approve", "reject"]
    reviewer: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]{1,200}\Z")]
    time: str  # UTC with microseconds, so that it sorts as text
    note: str
    supersedes: list[str]  # payload digests of this reviewer's earlier records: an order that needs no clock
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


class Signature(msgspec.Struct, frozen=True):
    sig: bytes
    keyid: str = ""  # a hint; the key that counts is the one inside the signature


class Envelope(msgspec.Struct, frozen=True):
    payload_type: str = msgspec.field(name="payloadType")
    payload: bytes
    signatures: Annotated[list[Signature], msgspec.Meta(max_length=1)]


class NewerFormatError(InputError):
    """The record may be sound, but this release cannot tell what it decides."""


def signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def pretty(record: Statement | Envelope) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def open_record(data: bytes, file: str) -> tuple[Envelope, Statement]:
    try:
        envelope = msgspec.convert(parse_object(data, file), Envelope)
        payload = parse_object(envelope.payload, file)
        version = predicate.get("format_version") if isinstance(predicate := payload.get("predicate"), dict) else None
        if isinstance(version, int) and version > SIGNOFF_FORMAT_VERSION:
            raise NewerFormatError(file, "was written by a newer release; upgrade to read it")
        statement = msgspec.convert(payload, Statement)
    except msgspec.ValidationError:
        raise InputError(file, "is not a whole sign-off record") from None
    types = (envelope.payload_type, statement.type, statement.predicate_type)
    if types != (PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE):
        raise InputError(file, "is some other kind of attestation")
    return envelope, statement
