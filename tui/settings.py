"""What the command line hands to the console."""

from typing import NamedTuple

from circuit_review.core.gates.options import Options
from circuit_review.core.signoff.policy import Policy
from circuit_review.core.signoff.store import Store


class Settings(NamedTuple):
    options: Options = Options()
    store: Store = Store()
    key: str | None = None
    device: str = "auto"
    pairs: str | None = None
    model: str | None = None
    policy: Policy = Policy()  # `options` and `store` already hold its demands and its signers
    reviewer: str = ""  # this user's name among the signers, or else git's email; it may be empty
    transcoders: str | None = None
