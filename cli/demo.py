"""A copy of the example bundles that can be signed and edited freely."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from circuit_review.core.storage import PACKAGE_ROOT

# Real claims come first, and then the examples of each way to fail.
TOUR = ("gpt2-26-heads", "gpt2-ioi", "gpt2-wrong-claim", "synthetic-graph", "toy")


@contextmanager
def scratch_copy() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="circuit-review-") as scratch:
        yield shutil.copytree(
            os.path.join(PACKAGE_ROOT, "fixtures", "bundles"),
            os.path.join(scratch, "demo"),
            # pip compiles the bundles' source modules.
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
        )
