"""Checking bundles."""

import os
from collections.abc import Sequence
from functools import partial

from ..bundle.discover import find_bundles
from ..claims.levels import parse_level
from ..errors import ReviewError
from ..gates.options import Options
from ..jsonio import Json
from ..report.receipts import refuse_inside, result, write_receipts
from ..review.cache import check_bundle
from ..review.result import Checked, Review
from ..workers import map_paths
lazy from ..report.compose import review_blocks
lazy from ..report.html import fragment

Path = str | os.PathLike[str]


def path_text(given: object, name: str) -> str:
    """`name` is the argument's, for a caller who gave something else."""
    if not isinstance(given, str | os.PathLike):
        raise ReviewError(f"`{name}` must be a path, not {type(given).__name__}")
    return os.fspath(given)


def optional_path_text(given: object, name: str) -> str | None:
    return None if given is None else path_text(given, name)


class ShownReview(Review):
    """A review that a notebook can show."""

    def to_json(self) -> Json:
        return result(self)

    def __repr__(self) -> str:
        return f"<Review {self.status}: {self.summary}>"

    def _repr_html_(self) -> str:
        return fragment(review_blocks(self))


def check(
    bundle: Path,
    *,
    strict: bool = False,
    min_level: str | None = None,
    out: Path | None = None,
    cache: bool = True,
) -> ShownReview:
    """Run the four gates over a bundle. With `out`, write its receipts there."""
    options = Options(strict, parse_level(min_level) if min_level else None)
    checked = check_one(path_text(bundle, "bundle"), options, cache, optional_path_text(out, "out"))
    return ShownReview(*checked.review)


def check_one(
    bundle: str, options: Options, use_cache: bool = False, out: str | None = None
) -> Checked:
    checked = check_bundle(bundle, options, use_cache)
    if out is not None:
        refuse_inside(out, bundle)
        write_receipts(checked.review, out)
    return checked


def check_all(
    paths: Sequence[str], options: Options, use_cache: bool, out: str | None
) -> list[Checked]:
    """Every bundle at or below these paths, on every core."""
    bundles = list(find_bundles(paths))
    top = os.path.commonpath(
        [os.path.abspath(os.path.dirname(path) if os.path.isfile(path) else path) for path in paths]
    )
    if out:
        for bundle in bundles:
            refuse_inside(out, bundle)
            refuse_inside(_receipt_folder(bundle, out, top), bundle)
    return map_paths(partial(_check_below, options, use_cache, out, top), bundles)


def _check_below(
    options: Options, use_cache: bool, out: str | None, top: str, bundle: str
) -> Checked:
    return check_one(bundle, options, use_cache, _receipt_folder(bundle, out, top) if out else None)


def _receipt_folder(bundle: str, out: str, top: str) -> str:
    """Receipts mirror the bundles' folders, so that one bundle's never replace another's."""
    return os.path.normpath(os.path.join(out, os.path.relpath(os.path.abspath(bundle), top)))
