"""A copy of the example bundles that can be signed and edited freely."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from circuit_review.core.storage import PACKAGE_ROOT


@contextmanager
def scratch_copy() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="circuit-review-") as scratch:
        yield shutil.copytree(
            os.path.join(PACKAGE_ROOT, "fixtures", "bundles"),
            os.path.join(scratch, "demo"),
            ignore=shutil.ignore_patterns(
                "__pycache__"
            ),  # pip compiles the bundles' source modules
            copy_function=shutil.copyfile,
        )
