"""A circuit: some edges or components carry the task, so the rest of the model can be ablated."""

from collections.abc import Iterator, Sequence

import msgspec

from ...claims.circuit import Circuit
from ...claims.circuit_files import circuit_bytes, read_circuit, require_shape
from ...claims.claim import CircuitClaim, Record
from ...claims.components import Position, parse_component, require_group_member
from ...errors import ReviewError
from ...evidence.measurements import Measurements, Run
from ...storage import sha256
from ..passport import Passport
from ..protocol import Jobs, Protocol, Read, Study
from .grading import CircuitGrading
from .runs import circuit_jobs
from .variants import curve_circuits


class CircuitProtocol(Protocol[CircuitClaim]):
    def blank_claim(self, table: Measurements) -> CircuitClaim | None:
        return CircuitClaim() if Run.CIRCUIT in table or Run.CIRCUIT_MEAN in table else None

    def circuit(self, claim: CircuitClaim, read: Read) -> Circuit:
        if claim.circuit and claim.groups:
            raise ReviewError("it has both `circuit` and `groups`; a circuit is one or the other")
        if not claim.circuit:
            return Circuit(
                groups={
                    name: tuple(map(parse_component, names)) for name, names in claim.groups.items()
                }
            )
        circuit = read_circuit(*read(claim.circuit))
        if claim.top and claim.top > len(circuit.scores):
            raise ReviewError(
                f"it asks for the top {claim.top:,} edges, and its file scores {len(circuit.scores):,}"
            )
        return circuit.top(claim.top) if claim.top else circuit

    def settled(self, study: Study[CircuitClaim], table: Measurements | None) -> CircuitClaim:
        digest = sha256(circuit_bytes(study.circuit)) if study.claim.circuit else ""
        return msgspec.structs.replace(study.claim, circuit_digest=digest)

    def stored(self, study: Study[CircuitClaim]) -> tuple[CircuitClaim, dict[str, bytes]]:
        if not study.claim.circuit:
            return study.claim, {}
        path = f"circuits/{study.claim.id}.json"
        return msgspec.structs.replace(study.claim, circuit=path), {
            path: circuit_bytes(study.circuit)
        }

    def check_structure(self, study: Study[CircuitClaim]) -> None:
        circuit, shape = study.circuit, study.record.shape
        if circuit.edges and study.claim.keep_mlps:
            raise ReviewError(
                "`keep_mlps` is for groups of heads; a circuit of edges lists its blocks' edges"
            )
        for component in circuit.components:
            require_group_member(component)
        if shape:
            require_shape(circuit, shape, study.claim.circuit or "its groups")
        if circuit.scores and not circuit.edges and not circuit.groups:
            raise ReviewError(
                "its file scores edges and chooses none; say with `top` how many the circuit has"
            )
        if not circuit.components and not circuit.live_edges:
            cause = "none of its edges lies on a path from the embedding to the logits"
            raise ReviewError(cause if circuit.edges else "it names no edge and no component")

    def departures(self, study: Study[CircuitClaim], table: Measurements) -> Iterator[str]:
        if self.settled(study, table) != study.claim:
            yield "the circuit's file is not the one that was frozen"

    def positions(self, study: Study[CircuitClaim]) -> set[Position]:
        return {each.position for each in study.circuit.components if each.position is not None}

    def recomputed(self, study: Study[CircuitClaim]) -> Record:
        sizes = tuple(
            len(edges) for edges in curve_circuits(study.circuit, study.record.shape).values()
        )
        return msgspec.structs.replace(study.record, curve_edges=sizes)

    def jobs(self, study: Study[CircuitClaim], graded: Sequence[int]) -> Jobs:
        return circuit_jobs(study, graded)

    def grade(self, study: Study[CircuitClaim], table: Measurements) -> Passport:
        if self.blank_claim(table) is None:
            raise ReviewError("a circuit's table needs a column called `circuit` or `circuit_mean`")
        return CircuitGrading.passport(study, table)
