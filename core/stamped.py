"""A check that can later tell whether it is out of date."""

from typing import NamedTuple

from .gates.options import Options
from .review.check import Inspection, inspect_bundle
from .signoff.store import Store
from .watch import fingerprint


class Stamped(NamedTuple):
    fingerprint: int  # taken first, so that a change during the check shows as one
    inspection: Inspection


def inspect_stamped(path: str, options: Options, store: Store) -> Stamped:
    return Stamped(fingerprint(path, store), inspect_bundle(path, options))
