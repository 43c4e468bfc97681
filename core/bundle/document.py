"""`circuit_claims.json`: the claims of a bundle in format 2. docs/formats.md describes it."""

import json
from collections.abc import Iterable, Mapping

import msgspec

from .. import VERSION
from ..claims.claim import AnyClaim, Claim, Record
from ..errors import InputError
from ..jsonio import Json
from ..storage import sha256
from .folder import CLAIMS_FILE

BUNDLE_FORMAT_VERSION = 2
CLAIMS_KEY, SOURCES_KEY, RECORD_KEY = "claims", "sources", "record"


def document_bytes(claims: Iterable[tuple[Claim, Record]], sources: Mapping[str, bytes]) -> bytes:
    """Every field is written, defaults too, so that a claim never changes its meaning with a release."""
    document = {
        "format": "circuit-review/bundle",
        "format_version": BUNDLE_FORMAT_VERSION,
        "tool_version": VERSION,
        CLAIMS_KEY: [
            msgspec.to_builtins(claim) | {RECORD_KEY: msgspec.to_builtins(record)}
            for claim, record in claims
        ],
        SOURCES_KEY: [{"path": path, "digest": sha256(data)} for path, data in sources.items()],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def require_version(document: Json) -> None:
    if document.get("format_version") != BUNDLE_FORMAT_VERSION:
        raise InputError(
            CLAIMS_FILE, "`format_version` is not one that this release reads; upgrade"
        )


def stored_claim(entry: Json) -> tuple[Claim, Record]:
    """Raises `msgspec.ValidationError`."""
    claim: Claim = msgspec.convert(
        {key: value for key, value in entry.items() if key != RECORD_KEY}, AnyClaim
    )
    return claim, msgspec.convert(entry, _WithRecord).record


class _WithRecord(msgspec.Struct):
    record: Record
