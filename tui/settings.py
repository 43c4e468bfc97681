"""What the command line hands to the console."""

from typing import NamedTuple

from circuit_review.core.gates.options import Options
from circuit_review.core.signoff.store import Store


class Settings(NamedTuple):
    options: Options = Options()
    store: Store = Store()
    key: str | None = None
    device: str = "auto"
    pairs: str | None = None
    model: str | None = None
