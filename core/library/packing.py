"""Writing claims files, freezing them, and packing bundles."""

import os
from collections.abc import Iterable

from ..authoring.pack import Packer
from ..authoring.stating import freezing_lines
from ..claims.claims_file import load_claims
from ..errors import ReviewError
from .checking import Path, ShownReview, check, path_text
from .measuring import Measured


def pack(
    inputs: Path | Measured | Iterable[Path | Measured], out: Path, *, public_prompt: bool = False
) -> ShownReview:
    """Build a bundle from claims files, graphs and measured claims, and return its check."""
    listed = (
        list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    )
    if not listed:
        raise ReviewError("there is nothing to pack")
    _write(listed, path_text(out, "out"), public_prompt)
    return check(out, cache=False)


def _write(inputs: Iterable[object], out: str, public_prompt: bool) -> None:
    """The files leave memory when this returns, before the check reads them again."""
    packer = Packer(out, public_prompt)
    for each in inputs:
        if isinstance(each, Measured):
            packer.add_measured(each.run)
        elif isinstance(each, str | os.PathLike):
            packer.add_path(os.fspath(each))
        else:
            raise ReviewError(
                f"`inputs` must be paths or what `measure` returns, not {type(each).__name__}"
            )
    packer.write()


def freeze(path: Path) -> list[str]:
    """The lines to add to a claims file to freeze its claims."""
    return list(freezing_lines(load_claims(os.fspath(path))))
