"""The check under the names that Plectis gives it. docs/python.md describes it."""

import os

from .claims.levels import parse_level
from .errors import ReviewError
from .gates.options import Options
from .gates.plectis.negative import EXPECTED_NEGATIVE_CASES
from .gates.plectis.rows import REQUIRED_REPLAY_FIELDS
from .jsonio import Json
from .library.checking import check_one
from .privacy import PRIVATE_NEEDLES
from .report.receipts import CARD_OMITTED_FULL_PAYLOAD_KEYS, report_entry, result_card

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
    return _check(
        fixture,
        out,
        Options(strict, parse_level(min_level) if min_level else None, True, folder),
        use_cache=False,
    )


def run_attribution_bundle(
    bundle: Path,
    out: Path | None = None,
    *,
    cache: bool = True,
    strict: bool = False,
    min_level: str | None = None,
) -> Json:
    """Check a bundle without the negative cases, reusing the result for the same bytes where there is one."""
    return _check(
        bundle, out, Options(strict, parse_level(min_level) if min_level else None, False), cache
    )


def _check(bundle: Path, out: Path | None, options: Options, use_cache: bool) -> Json:
    return report_entry(
        check_one(os.fspath(bundle), options, use_cache, None if out is None else os.fspath(out))
    )
