"""An author's recorded intervention on a graph's features, held to the sign that the graph predicts."""

import json
import math
import re
from dataclasses import dataclass
from enum import StrEnum

from ..errors import InputError
from ..jsonio import Json, finite, parse_object
from .graphs.explore import logit_token
from .graphs.graph import Graph
from .graphs.origin import model_name, parse_model_name
from .node_kinds import LOGIT

FORMAT_VERSION = 1
SMALLEST_EFFECT = 0.05  # in logits or log-odds: the odds of the target move by about 5%
_NOT_IN_GRAPH = 0  # as a `target_rank`
_SMALLEST_PROBABILITY = 1e-12
_ROUNDING = 1e-12  # paths that cancel leave no more than this
_STATED_CHANGE_TOLERANCE = 0.02  # three figures, each rounded to two decimals

_LOGITS = ("logit_before", "logit_after")
_PROBABILITIES = ("probability_before", "probability_after")
_LOGIT_CHANGE = "logit_change"
_RESULT_KEYS = (*_LOGITS, *_PROBABILITIES, _LOGIT_CHANGE)


class InterventionKind(StrEnum):
    INHIBITION = "inhibition"
    INJECTION = "injection"


class Unit(StrEnum):
    LOGIT = "logit"
    PROBABILITY = "probability"


class InterventionOutcome(StrEnum):
    AGREES = "agrees"
    OPPOSITE = "opposite"
    NO_EFFECT = "no effect"
    UNREAD = "unread"  # the file has another form
    UNPREDICTED = "unpredicted"  # the graph lacks the target, or gives the features no effect on it


@dataclass(frozen=True)
class Intervention:
    kind: InterventionKind
    change: float | None  # after minus before; None when unread
    unit: Unit | None
    predicted_sign: int  # 1, -1, or 0 for no prediction
    outcome: InterventionOutcome
    text: str  # repeats no text from the file


@dataclass(frozen=True)
class _Result:
    figures: dict[str, float]  # those of the file from which the change comes
    unit: Unit
    change: float
    size: float  # in logits or log-odds, so that a rare token's fall counts like a likely one's


def judge_intervention(
    data: bytes, file: str, kind: InterventionKind | str, graph: Graph, claimed: list[int]
) -> Intervention:
    """Raises InputError for a damaged file of our form."""
    kind = InterventionKind(kind)
    fields = _read_fields(data, file)
    if fields is None:
        text = "unread: the file is not in the documented form"
        return Intervention(kind, None, None, 0, InterventionOutcome.UNREAD, text)

    result = _read_result(fields, file)
    rank = _target_rank(fields, file, graph)
    measured = f"{result.unit} {result.change:+z.3g}"
    if rank == _NOT_IN_GRAPH:
        text = f"{measured}, for a target that the graph does not have"
        return Intervention(
            kind, result.change, result.unit, 0, InterventionOutcome.UNPREDICTED, text
        )

    sign = _predicted_sign(kind, graph.total_effect(claimed, _logits_by_rank(graph)[rank - 1]))
    outcome = _outcome(result, sign)
    target = "the top logit" if rank == 1 else f"the logit ranked {rank}"
    prediction = {1: "a rise", -1: "a fall", 0: "no change"}[sign]
    text = f"{outcome}: {measured} for {target}, where the graph predicts {prediction}"
    return Intervention(kind, result.change, result.unit, sign, outcome, text)


def publishable(data: bytes, file: str, graph: Graph | None) -> bytes | None:
    """The same result with numbers alone, for a bundle whose prompt is private. None for another form."""
    fields = _read_fields(data, file)
    if fields is None:
        return None
    figures = _read_result(fields, file).figures
    document: Json = {"format_version": FORMAT_VERSION}
    if graph:
        document["target_rank"] = _target_rank(fields, file, graph)
    return json.dumps(document | figures).encode() + b"\n"


def graph_model_differs(graph: Graph, scope_model: str) -> bool:
    """True only where both names tell a family, a version or a size, and these differ."""
    # A folder's name says nothing sure of the model in it.
    if scope_model.startswith((".", "/", "~")):
        return False
    of_graph = model_name(graph.notes.metadata)
    of_scope = parse_model_name(scope_model)
    return bool(of_graph and of_scope and of_graph.contradicts(of_scope))


def _predicted_sign(kind: InterventionKind, total_effect: float) -> int:
    if not math.isfinite(total_effect) or abs(total_effect) <= _ROUNDING:
        return 0
    sign = 1 if total_effect > 0 else -1
    return sign if kind is InterventionKind.INJECTION else -sign


def _outcome(result: _Result, predicted_sign: int) -> InterventionOutcome:
    if result.size < SMALLEST_EFFECT:
        return InterventionOutcome.NO_EFFECT
    if not predicted_sign:
        return InterventionOutcome.UNPREDICTED
    if result.change * predicted_sign > 0:
        return InterventionOutcome.AGREES
    return InterventionOutcome.OPPOSITE


def _read_fields(data: bytes, file: str) -> Json | None:
    """Our form is one JSON object with a result among its keys. None for any other."""
    try:
        document = parse_object(data, file)
    except InputError:
        if _is_meant_as_ours(data):
            raise
        return None
    fields = {key.strip().lower(): value for key, value in document.items()}
    if fields.keys().isdisjoint(_RESULT_KEYS):
        return None
    if len(fields) < len(document):
        raise InputError(file, "has two keys that differ only in letter case or spaces")
    if fields.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            file,
            f"has a `format_version` other than {FORMAT_VERSION}, the one that this release reads",
        )
    return fields


def _is_meant_as_ours(data: bytes) -> bool:
    """Whether text that does not parse is one object with one of our keys. JSON Lines are another form."""
    text = data.decode(json.detect_encoding(data), "replace").lower()
    text = re.sub(r"(?m)^(?:```|//|#).*", "", text).strip()  # a pasted code fence, or a comment
    is_json_lines = re.match(r"\{.*\}[ \t]*[\r\n]\s*\{", text) is not None
    return text.startswith("{") and not is_json_lines and any(key in text for key in _RESULT_KEYS)


def _read_result(fields: Json, file: str) -> _Result:
    figures = {}
    for key in _RESULT_KEYS:
        if key not in fields:
            continue
        value = finite(fields[key])
        if value is None:
            raise InputError(file, f"`{key}` is not a finite number")
        if key in _PROBABILITIES and not 0 <= value <= 1:
            raise InputError(file, f"`{key}` is not a probability from 0 to 1")
        figures[key] = value
    for before, after in (_LOGITS, _PROBABILITIES):
        if (before in figures) != (after in figures):
            raise InputError(file, f"needs both `{before}` and `{after}`, or neither")

    # The graph predicts the logit, so that is judged where the file has both.
    if _LOGITS[0] in figures or _LOGIT_CHANGE in figures:
        return _logit_result(
            {key: figures[key] for key in figures if key not in _PROBABILITIES}, file
        )
    start, end = (figures[key] for key in _PROBABILITIES)
    return _Result(figures, Unit.PROBABILITY, end - start, abs(_log_odds(end) - _log_odds(start)))


def _logit_result(figures: dict[str, float], file: str) -> _Result:
    before, after = _LOGITS
    change = figures[after] - figures[before] if before in figures else figures[_LOGIT_CHANGE]
    if not math.isfinite(change):
        raise InputError(file, f"`{after}` minus `{before}` is not a finite number")
    if abs(figures.get(_LOGIT_CHANGE, change) - change) > _STATED_CHANGE_TOLERANCE:
        raise InputError(file, f"`{_LOGIT_CHANGE}` is not `{after}` minus `{before}`")
    return _Result(figures, Unit.LOGIT, change, abs(change))


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _SMALLEST_PROBABILITY), 1 - _SMALLEST_PROBABILITY)
    return math.log(bounded / (1 - bounded))


def _logits_by_rank(graph: Graph) -> list[int]:
    """By probability, and then in the file's order, both of which `pack` keeps."""
    logits = [number for number, node in enumerate(graph.nodes) if node.kind == LOGIT]
    return sorted(logits, key=lambda number: -graph.nodes[number].probability)


def _target_rank(fields: Json, file: str, graph: Graph) -> int:
    """The target's place among the graph's logits, from 1."""
    target = fields.get("target")
    rank = fields.get("target_rank")
    if target is not None and rank is not None:
        raise InputError(file, "has both `target` and `target_rank`; keep one")
    if target is not None:
        return _rank_of(target, file, graph)
    if rank is None:
        if any(key.startswith("target") and value is not None for key, value in fields.items()):
            raise InputError(file, "names its target by a key that is not read; use `target`")
        rank = 1
    if type(rank) is not int or rank < 0:
        raise InputError(file, "`target_rank` is not a whole number of 0 or more")
    return rank if rank <= len(_logits_by_rank(graph)) else _NOT_IN_GRAPH


def _rank_of(target: object, file: str, graph: Graph) -> int:
    logits = [graph.nodes[number] for number in _logits_by_rank(graph)]
    if type(target) is int:
        matches = [logit.feature == target for logit in logits]
    elif isinstance(target, str):
        tokens = [logit_token(logit) for logit in logits]
        matches = [target in (token, logit.id) for token, logit in zip(tokens, logits, strict=True)]
        if not any(matches) and target.strip():  # people leave out the space that starts a token
            matches = [token is not None and token.strip() == target.strip() for token in tokens]
    else:
        raise InputError(file, "`target` is neither a token nor a token id")
    return matches.index(True) + 1 if any(matches) else _NOT_IN_GRAPH
