"""A route: some components move the metric, and do so through some receivers."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from ...claims.circuit import Circuit
from ...claims.claim import DEFAULT_DOSES, Direction, Record, RouteClaim
from ...claims.components import Position
from ...errors import ReviewError
from ...evidence.measurements import DIRECTION_LABEL, Measurements, Run
from ...evidence.node_kinds import LOGIT
from ...evidence.subgraph import Link, Subgraph
from ...models.runs import FeatureSearch
from ..passport import Passport
from ..protocol import Jobs, Protocol, Read, Study, Values
from .grading import RouteGrading
from .parts import Route, features_of, route_circuit
from .runs import control_remarks, route_jobs, strongest_control

_COMPONENTS = "components"  # a kind of node in a drawing


class RouteProtocol(Protocol[RouteClaim]):
    def blank_claim(self, table: Measurements) -> RouteClaim | None:
        if Run.DENOISE not in table and Run.NOISE not in table:
            return None
        is_noising = Run.DENOISE not in table or _stated_directions(table) == {Direction.NOISE}
        return RouteClaim(direction=Direction.NOISE if is_noising else Direction.DENOISE)

    def circuit(self, claim: RouteClaim, read: Read) -> Circuit:
        return route_circuit(claim)

    def settled(self, study: Study[RouteClaim], table: Measurements | None) -> RouteClaim:
        doses = study.claim.doses
        if doses is None:
            doses = DEFAULT_DOSES if table is None else table.doses
        return msgspec.structs.replace(study.claim, doses=tuple(sorted(set(doses))))

    def check_structure(self, study: Study[RouteClaim]) -> None:
        Route.of(study).check(study.record.shape)
        for feature in features_of(study.circuit.components):
            if not study.claim.scope.transcoders:
                raise ReviewError(f"{feature.node} is a feature, so [scope] needs `transcoders`")

    def departures(self, study: Study[RouteClaim], table: Measurements) -> Iterator[str]:
        if study.claim.doses != table.doses:
            yield f"the table has the doses {list(table.doses)}, which are not the claim's `doses`"
        if _stated_directions(table) - {study.claim.direction}:
            yield "the table was patched in the other direction than the claim's"

    def positions(self, study: Study[RouteClaim]) -> set[Position]:
        route = Route.of(study)
        route.require_measurable()
        return {each.position for each in study.circuit.components if each.position is not None}

    def feature_search(self, study: Study[RouteClaim]) -> FeatureSearch | None:
        return Route.of(study).feature_search()

    def survey(
        self, study: Study[RouteClaim], graded: Sequence[int], measure: Callable[[Jobs], Values]
    ) -> Record:
        stand_in = () if study.claim.rival else strongest_control(study, graded, measure)
        remarks = (*study.record.remarks, *control_remarks(study))
        return msgspec.structs.replace(study.record, stand_in=stand_in, remarks=remarks)

    def jobs(self, study: Study[RouteClaim], graded: Sequence[int]) -> Jobs:
        return route_jobs(study, graded)

    def labels(self, claim: RouteClaim) -> dict[str, str]:
        return (
            {DIRECTION_LABEL: claim.direction.value} if claim.direction is Direction.NOISE else {}
        )

    def grade(self, study: Study[RouteClaim], table: Measurements) -> Passport:
        if self.blank_claim(table) is None:
            raise ReviewError("a route's table needs a column called `denoise` or `noise`")
        return RouteGrading.passport(study, table)

    def subgraph(self, study: Study[RouteClaim], passport: Passport) -> Subgraph:
        value = {name: figure.value for name, figure in passport.figures.items()}
        if Run.READBACK in value and Run.ROUTE_ONLY in value:
            weights = {
                ("candidate", "receivers"): value[Run.READBACK],
                ("receivers", "logits"): value[Run.ROUTE_ONLY],
            }
        else:
            weights = {
                ("candidate", "logits"): value.get(
                    Run.ROUTE_ONLY, value.get(passport.main_figure, 0.0)
                )
            }
        if Run.ROUTE_BLOCKED in value:
            weights["candidate", "other routes"] = value[Run.ROUTE_BLOCKED]
        kinds = {
            node: LOGIT if node == "logits" else _COMPONENTS for ends in weights for node in ends
        }
        links = [
            Link(number, *ends, weight) for number, (ends, weight) in enumerate(weights.items())
        ]
        labels = {
            "candidate": " ".join(study.claim.candidate),
            "receivers": " ".join(study.claim.receivers),
        }
        return Subgraph(["candidate"], kinds, links, labels)


def _stated_directions(table: Measurements) -> set[str]:
    return {cell.lower() for cell in table.labels.get(DIRECTION_LABEL, ())}
