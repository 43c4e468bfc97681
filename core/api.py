"""The Python interface. docs/ci.md describes it."""

import os

from .bundle.rows import REQUIRED_REPLAY_FIELDS
from .cache import check_bundle
from .errors import ReviewError
from .gates.negative import EXPECTED_NEGATIVE_CASES
from .jsonio import Json
from .passport.types import parse_level
from .privacy import PRIVATE_NEEDLES
from .receipts import CARD_OMITTED_FULL_PAYLOAD_KEYS, refuse_inside, report_entry, result_card, write_receipts
from .review import Options

__all__ = [
    "CARD_OMITTED_FULL_PAYLOAD_KEYS",
    "EXPECTED_NEGATIVE_CASES",
    "PRIVATE_NEEDLES",
    "REQUIRED_REPLAY_FIELDS",
    "ReviewError",
    "result_card",
    "run",
    "run_attribution_bundle",
]
Path = str | os.PathLike[str]


def run(
    fixture: Path,
    out: Path | None = None,
    *,
    negative_cases: Path | None = None,
    strict: bool = False,
    min_level: str | None = None,
) -> Json:
    """Check a bundle afresh, with the eight negative cases: its own, else those in `negative_cases`, else ours."""
    folder = None if negative_cases is None else os.fspath(negative_cases)
    return _check(fixture, out, Options(strict, min_level and parse_level(min_level), True, folder), use_cache=False)


def run_attribution_bundle(
    bundle: Path,
    out: Path | None = None,
    *,
    cache: bool = True,
    strict: bool = False,
    min_level: str | None = None,
) -> Json:
    """Check a bundle without the negative cases, reusing the result for the same bytes where there is one."""
    return _check(bundle, out, Options(strict, min_level and parse_level(min_level), False), cache)


def _check(bundle: Path, out: Path | None, options: Options, use_cache: bool) -> Json:
    checked = check_bundle(os.fspath(bundle), options, use_cache)
    if out is not None:
        refuse_inside(os.fspath(out), checked.path)
        write_receipts(checked.review, os.fspath(out))
    return report_entry(checked)
