"""A passport: which tests a claim has passed, within one scope. Everything in it is safe to show."""

import operator
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec

from ..claims.description import Description
from ..claims.levels import Level, Support, level_rank
from ..claims.prompts import SEED, TEMPLATE, Split
from ..jsonio import Json

Interval = tuple[float, float]
_NO_DOUBT = "None that these tests found. Only a replay shows that the numbers came from the model."


class Stamp(StrEnum):
    SCOPE = "scope"
    CONTRAST = "contrast"
    CONTRIBUTION = "contribution"
    ROUTE = "route"
    CIRCUIT = "circuit"
    RIVALS = "rivals"
    STABILITY = "stability"

    @property
    def needed_for(self) -> Level:
        if self in (Stamp.CONTRAST, Stamp.CONTRIBUTION):
            return Level.CONTRIBUTOR
        return Level.STABLE if self is Stamp.STABILITY else Level.SLICE


class Standing(StrEnum):
    GRANTED = "granted"
    FAILED = "failed"
    UNTESTED = "untested"


class Relation(StrEnum):
    AT_LEAST = ">="
    AT_MOST = "<="
    ABOVE = ">"

    def holds(self, value: float, bound: float) -> bool:
        compare = {">=": operator.ge, "<=": operator.le, ">": operator.gt}[self]
        return bool(compare(value, bound))


class Bound(NamedTuple):
    relation: Relation
    limit: int | float  # a whole number where it counts something

    def __str__(self) -> str:
        return (
            f"{self.relation} {self.limit:,}"
            if isinstance(self.limit, int)
            else f"{self.relation} {self.limit:.2f}"
        )


class Freezing(StrEnum):
    BEFORE_RUN = "frozen before the run"
    AT_PACKING = "unchanged since packing"
    CHANGED = "changed since it was frozen"
    NEVER = "not frozen"


class Criterion(msgspec.Struct, frozen=True):
    """One test. It compares `value` with `bound`, or else says in `rule` what must be so."""

    stamp: Stamp
    name: str
    standing: Standing
    advice: str  # what to do if it is not granted
    value: int | float | None = None
    bound: Bound | None = None
    rule: str = ""
    failure: str = ""  # what failing means, where the name and the value do not say

    @property
    def value_text(self) -> str:
        """With more digits where two would make a failed test look passed."""
        if self.value is None or isinstance(self.value, int):
            return "" if self.value is None else f"{self.value:,}"
        is_close = self.bound is not None and 0 < abs(self.value - self.bound.limit) < 0.005
        return f"{self.value:.4g}" if is_close or abs(self.value) >= 1e4 else f"{self.value:z.2f}"

    @property
    def shortfall(self) -> str:
        if self.standing is Standing.UNTESTED:
            return (
                f"{self.name} is untested"
                if self.bound
                else f"it is not shown that {self.name} {self.rule}"
            )
        if self.failure:
            return self.failure
        if self.bound is None:
            return f"it is not so that {self.name} {self.rule}"
        return f"{self.name} is {self.value_text}, and must be {self.bound}"


class Figure(msgspec.Struct, frozen=True):
    value: float
    interval: Interval | None = None  # 95%
    positive_share: float | None = None  # of the pairs


class Chart(NamedTuple):
    title: str
    remark: str
    bars: dict[str, str]  # a label, and the name of its figure


class Point(NamedTuple):
    x: float
    y: float
    interval: Interval | None = None


class Curve(NamedTuple):
    title: str
    remark: str
    axis: str
    points: tuple[Point, ...]
    is_logarithmic: bool = False


class Lineup(NamedTuple):
    """The claim among the controls that the tool drew, on the same pairs."""

    title: str
    remark: str
    own: float
    controls: tuple[float, ...]


class Group(msgspec.Struct, frozen=True):
    pairs: int
    figures: dict[str, float]
    interval: Interval | None  # of the main figure
    spread: tuple[float, ...]  # minimum, quartiles and maximum of the main figure over the pairs


class SplitResult(msgspec.Struct, frozen=True):
    pairs: int
    grade: Level
    figures: dict[str, float]

    @property
    def shared_grade(self) -> Level:
        """At most a slice: only held-out pairs can be graded stable, so that difference is no disagreement."""
        return min(self.grade, Level.SLICE, key=level_rank)


class Passport(msgspec.Struct, frozen=True, kw_only=True):
    sentence: str  # what the evidence shows, in plain words
    grade: Level  # from the figures alone
    level: Level  # the grade, lowered to what the stamps carry
    support: Support
    claim: Description | None = None
    criteria: tuple[Criterion, ...] = ()
    headline: dict[str, Any] = {}  # the figures that this kind of claim reports by name
    main_figure: str = ""
    figures: dict[str, Figure] = {}
    split: Split | None = None  # the one that is graded
    pairs: int = 0
    splits: dict[Split, SplitResult] = {}
    groups: dict[str, dict[str, Group]] = {}  # by column and label
    charts: tuple[Chart, ...] = ()
    curves: tuple[Curve, ...] = ()
    lineup: Lineup | None = None
    worst_pairs: dict[str, float] = {}
    padding: str = ""  # those of the notes that name idle parts
    reservation: str = ""  # what keeps a claim that passes its tests from being supported
    notes: tuple[str, ...] = ()
    freezing: Freezing = Freezing.NEVER
    evidence_status: str = "recorded"
    has_private_labels: bool = False

    @property
    def stamps(self) -> dict[Stamp, Standing]:
        return stamps_of(self.criteria)

    @property
    def obstacles(self) -> list[Criterion]:
        """What stands between the claim and the next level; what failed comes before what is untested."""
        unmet = [each for each in self.criteria if each.standing is not Standing.GRANTED]
        lowest = min((level_rank(each.stamp.needed_for) for each in unmet), default=0)
        nearest = [each for each in unmet if level_rank(each.stamp.needed_for) == lowest]
        return sorted(nearest, key=lambda each: each.standing is not Standing.FAILED)

    @property
    def doubt(self) -> str:
        """The strongest reason not to believe the claim."""
        if self.support.is_refuted or not self.criteria:
            return self.sentence
        if self.reservation:
            return self.reservation
        if not self.obstacles:
            return self.padding or _NO_DOUBT
        first = self.obstacles[0]
        return f"{first.shortfall[0].upper()}{first.shortfall[1:]}. {first.advice}"

    def to_json(self, for_receipt: bool = False) -> Json:
        """A receipt holds no label of private prompts, not even one that the bundle publishes."""
        plain: Json = msgspec.to_builtins(self, str_keys=True)
        document = {key: plain[key] for key in ("sentence", "grade", "level", "support")}
        document["stamps"] = {
            stamp.value: standing.value for stamp, standing in self.stamps.items()
        }
        document |= self.headline
        shared = (
            "evidence_status",
            "freezing",
            "split",
            "pairs",
            "splits",
            "figures",
            "groups",
            "worst_pairs",
            "notes",
        )
        document |= {key: plain[key] for key in shared}
        document["claim"] = self.claim._asdict() if self.claim else {}
        document["controls"] = self.lineup and {
            "claim": self.lineup.own,
            "drawn": list(self.lineup.controls),
        }
        document["tests"] = {stamp.value: [] for stamp in self.stamps}
        for each in self.criteria:
            document["tests"][each.stamp].append(_test_entry(each))
        if for_receipt and self.has_private_labels:
            document["groups"] = _unlabelled(document["groups"])
            document["worst_pairs"] = {}
        return document


def _test_entry(criterion: Criterion) -> Json:
    return {
        "name": criterion.name,
        "value": criterion.value,
        "rule": str(criterion.bound or criterion.rule),
        "status": criterion.standing.value,
        "experiment": None if criterion.standing is Standing.GRANTED else criterion.advice,
    }


def _unlabelled(groups: Json) -> Json:
    found = {}
    for number, (column, by_label) in enumerate(groups.items(), 1):
        name = column if column in (TEMPLATE, SEED) else f"label_{number}"
        found[name] = {f"{name}-{place}": group for place, group in enumerate(by_label.values(), 1)}
    return found


def stamps_of(criteria: Iterable[Criterion]) -> dict[Stamp, Standing]:
    found: dict[Stamp, set[Standing]] = {}
    for criterion in criteria:
        found.setdefault(criterion.stamp, set()).add(criterion.standing)
    worst_first = (Standing.FAILED, Standing.UNTESTED, Standing.GRANTED)
    return {stamp: min(found[stamp], key=worst_first.index) for stamp in Stamp if stamp in found}


def are_granted(criteria: Iterable[Criterion]) -> bool:
    return all(each.standing is Standing.GRANTED for each in criteria)


def any_failed(criteria: Iterable[Criterion]) -> bool:
    return any(each.standing is Standing.FAILED for each in criteria)


def carried_level(grade: Level, criteria: Iterable[Criterion]) -> Level:
    """The grade, lowered to just below the first level that has a test not granted."""
    levels = list(Level)
    unmet = [each.stamp.needed_for for each in criteria if each.standing is not Standing.GRANTED]
    return levels[min([level_rank(grade), *(level_rank(level) - 1 for level in unmet)])]
