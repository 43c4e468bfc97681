"""What a check demands beyond the gates' own rules."""

from typing import NamedTuple

from ..claims.levels import Level


class Options(NamedTuple):
    strict: bool = False
    min_level: Level | None = None
    # None: when the bundle holds some, or a folder of them is given.
    run_negative_cases: bool | None = None
    negative_cases_dir: str | None = None
