"""What a kind of claim has to provide. docs/architecture.md shows how to add one."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..claims.circuit import Circuit
from ..claims.claim import Claim, Record
from ..claims.components import Position
from ..errors import ReviewError
from ..evidence.measurements import Condition, Floats, Measurements
from ..evidence.subgraph import Subgraph
from ..models.runs import FeatureSearch, Job
from .passport import Passport
from .thresholds import CONTROL_PAIRS

# From a path in a claim to the file's content and its name for messages.
Read = Callable[[str], tuple[bytes, str]]
Jobs = dict[Condition, Job]
Values = dict[Condition, Floats]


@dataclass(frozen=True)
class Study[Kind: Claim]:
    """A claim, with the circuit that it names and the record of how it was measured."""

    claim: Kind
    circuit: Circuit = field(default_factory=Circuit)
    record: Record = field(default_factory=Record)

    @cached_property
    def drawn_circuit(self) -> Circuit:
        """In the whole model that it was measured on, and without groups that name nothing."""
        groups = {name: members for name, members in self.circuit.groups.items() if members}
        return replace(self.circuit, groups=groups, shape=self.circuit.shape or self.record.shape)


class Protocol[Kind: Claim]:
    def blank_claim(self, table: Measurements) -> Kind | None:
        """The claim under which to grade a table that came with none; None if it is not a table of this kind."""
        return None

    def circuit(self, claim: Kind, read: Read) -> Circuit:
        """What the claim names. Raises `ReviewError` where that cannot be read."""
        return Circuit()

    def settled(self, study: Study[Kind], table: Measurements | None) -> Kind:
        """The claim as it is frozen: with every default written out, and a digest of each file that it names."""
        return study.claim

    def stored(self, study: Study[Kind]) -> tuple[Kind, dict[str, bytes]]:
        """The claim as a bundle holds it, and the files that go with it."""
        return study.claim, {}

    def check_structure(self, study: Study[Kind]) -> None:
        """The graph gate: raises `ReviewError` unless the claim's parts are in the model, and connected."""

    def departures(self, study: Study[Kind], table: Measurements) -> Iterator[str]:
        """How a table differs from what the claim said would be measured."""
        return iter(())

    def positions(self, study: Study[Kind]) -> set[Position]:
        """Those that every pair must have. Raises `ReviewError` if the claim says too little to be measured."""
        raise NotImplementedError

    def recomputed(self, study: Study[Kind]) -> Record:
        """The record, with all that follows from the claim and the model's shape. A replay compares that."""
        return study.record

    def feature_search(self, study: Study[Kind]) -> FeatureSearch | None:
        """What it finds goes on the record as `opponents`, before the survey."""
        return None

    def survey(
        self, study: Study[Kind], graded: Sequence[int], measure: Callable[[Jobs], Values]
    ) -> Record:
        """Measures whatever the other runs depend on. `graded` numbers the pairs of the split that is graded."""
        return study.record

    def jobs(self, study: Study[Kind], graded: Sequence[int]) -> Jobs:
        """The run behind each column."""
        raise NotImplementedError

    def labels(self, claim: Kind) -> dict[str, str]:
        """What every row of the table must say for it to be read apart from its claim."""
        return {}

    def grade(self, study: Study[Kind], table: Measurements) -> Passport:
        raise ReviewError(f"a {study.claim.kind} claim takes no table; leave out its `kind`")

    def subgraph(self, study: Study[Kind], passport: Passport) -> Subgraph | None:
        """A drawing of the claim with its measured weights, where it has a small one."""
        return None


def control_sample(graded: Sequence[int]) -> frozenset[int]:
    """The pairs on which controls are run. Nothing that an author writes can change the draw."""
    return frozenset(random.Random(0).sample(sorted(graded), min(len(graded), CONTROL_PAIRS)))
