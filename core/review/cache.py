"""Reviews kept in the user's cache folder, keyed by content alone."""

import hashlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import jiter
lazy import msgspec

from .. import limits
from ..bundle.folder import Folder, is_whole
from ..bundle.reader import Reader, bundle_digest
from ..claims.description import Description
from ..claims.levels import EvidenceState
from ..errors import InputError
from ..gates.options import Options
from ..privacy import secret_kind
from ..storage import cache_path, is_inside, read_file, write_atomic
from .result import Checked, Finding, Review, RowReview, Status
lazy from ..protocols.passport import Passport
lazy from .check import inspect_bundle  # a hit never loads the gates

# No review comes from these folders of the core; the import contracts hold that.
_NOT_THE_VALIDATOR = {"__pycache__", "library", "report", "signoff", "authoring"}
_STATES = {state.value: state for state in EvidenceState}


def check_bundle(path: str, options: Options, use_cache: bool = False) -> Checked:
    use_cache = use_cache and _may_cache(path, options)
    review = _lookup(path, options) if use_cache else None
    if review:
        return Checked(path, review, receipt_reused=True)
    review = inspect_bundle(path, options).review
    if (
        use_cache
        and review.status is not Status.ERROR
        and review.negative_cases is None
        and not _holds_unscanned(review)
    ):
        body = json.dumps(review, default=_passport_fields).encode()
        key = _key(str(review.bundle_digest), options)
        with suppress(InputError):  # a full or read-only cache costs time, nothing more
            write_atomic(_slot(key), _seal(key, body) + body, mode=0o600)
    return Checked(path, review)


def _may_cache(path: str, options: Options) -> bool:
    is_bundle = is_whole(lambda name: os.path.isfile(os.path.join(path, name)))
    with_cases = options.run_negative_cases or options.negative_cases_dir
    return is_bundle and not with_cases and not is_inside(cache_path(), path)


def _holds_unscanned(review: Review) -> bool:
    """These findings can come from files that the digest leaves out, so the digest cannot vouch for them."""
    return any(
        finding.error_code.endswith(("SECRET_DETECTED", "FILE_NOT_SCANNED"))
        for finding in review.findings
    )


def _lookup(path: str, options: Options) -> Review | None:
    try:
        folder = Folder(path)
        reader = Reader(folder)
        reader.read_rest(scan=False)
        if (
            reader.secrets
            or reader.unreadable
            or reader.unopened
            or folder.faults
            or folder.changed_since()
        ):
            return None
        if folder.undigested and secret_kind("\n".join(folder.undigested)):
            return None
        key = _key(bundle_digest(reader.inputs()), options)
        entry = read_file(_slot(key), limits.GRAPH_BYTES)
    except InputError:
        return None
    if entry[:64] != _seal(key, entry[64:]):
        return None
    review = Review(*jiter.from_json(entry[64:]))
    return review._replace(
        findings=tuple(Finding(*finding) for finding in review.findings),
        status=Status(review.status),
        min_level=options.min_level,
        rows=tuple(map(_row, review.rows)),
        verified_modules=tuple((name, kind) for name, kind in review.verified_modules),
    )


def _passport_fields(passport: object) -> object:
    return msgspec.to_builtins(passport, str_keys=True)


def _row(fields: Sequence[Any]) -> RowReview:
    name, failed, count, path, cited, absent, evidence, passport, graph, claim, remarks = fields
    if passport:  # only then is msgspec worth its import
        passport = msgspec.convert(passport, Passport)
    claim = claim and Description(*claim)
    return RowReview(
        name,
        tuple(failed),
        count,
        tuple(path),
        cited,
        absent,
        _STATES[evidence],
        passport,
        graph,
        claim,
        tuple(remarks),
    )


def _key(digest: str, options: Options) -> str:
    return hashlib.sha256(f"{digest} {options} {_validator_digest()}".encode()).hexdigest()


def _seal(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def _slot(key: str) -> str:
    """Keys share 65,536 slots, which bounds the cache with no sweeping. The seal tells whose entry it is."""
    return cache_path("reviews", key[:4])


@cache
def _validator_digest() -> str:
    hasher = hashlib.sha256(sys.version.encode())
    for folder, subfolders, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        subfolders[:] = sorted({*subfolders} - _NOT_THE_VALIDATOR)
        for name in sorted(names):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                hasher.update(name.encode() + file.read())
    return hasher.hexdigest()
