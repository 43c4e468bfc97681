"""The explorer's tabs that describe the whole graph, whichever node is selected."""

from circuit_review.core.evidence.graphs.explore import logit_token, prompt
from circuit_review.core.evidence.graphs.paths import Path
from circuit_review.core.evidence.graphs.summary import caveats, top_features
from circuit_review.core.evidence.node_kinds import EMBEDDING, ERROR_NODE, FEATURE

from .attribution import Attribution
from .diagram import Arrow, shape_of
from .layered import MOST_ARROWS, layered
from .lines import (
    ACCENT,
    QUIET,
    STRONG,
    WARN,
    Line,
    clip,
    heading,
    line,
    number,
    safe,
    spread,
    wrap,
)

_MOST_LOGITS = 10
_MOST_STEPS = 40
_MOST_MEMBERS = 200


def overview_lines(view: Attribution, width: int) -> list[Line]:
    graph = view.graph
    lines = []
    if prompt(graph):
        lines += wrap(safe(prompt(graph)), width, lead=("Prompt  ", STRONG))[:3]
    for note in caveats(graph, view.annotations):
        lines += wrap(note, width, WARN)
    if not graph.scores:
        return lines

    lines.append(heading("The answer", width, "share of the logits' probability"))
    lines += [view.node_line(node, width) for node in view.logits[:2]]
    direct = {arrow.source: arrow for arrow in view.arrows(view.logits[0], False)}
    effect = graph.effects_on(view.logits[0])
    features = graph.of_kind(FEATURE)
    drivers = [node for node in features if effect[node] > 0][:3]
    drivers += [node for node in graph.of_kind(EMBEDDING) if effect[node] > 0][:2]
    inhibitors = sorted(
        (node for node in features if effect[node] < 0), key=lambda node: effect[node]
    )
    unexplained = (
        f"{1 - graph.scores.replacement_score:.0%} of all influence starts at an error node"
    )
    sections = (
        ("What drives it", "at right, the direct weight on the top logit", drivers),
        ("What holds it back", "", inhibitors[:2]),
        ("Unexplained", unexplained, graph.of_kind(ERROR_NODE)[:3]),
    )
    for title, remark, nodes in sections:
        if nodes:
            lines.append(heading(title, width, remark))
        for node in nodes:
            weight = direct[node].text if node in direct else "indirect"
            style = WARN if weight.startswith("-") else ""
            lines.append(spread(view.node_line(node, width - 9), line((weight, style)), width))
    return lines


def path_lines(view: Attribution, width: int) -> list[Line]:
    if not view.logits:
        return wrap("The graph has no logit, so no path leads anywhere.", width, WARN)
    lines = []
    for rank, logit in enumerate(view.logits[:_MOST_LOGITS]):
        paths = view.paths_to(logit, count=3 if rank else 5)
        lines.append(heading(view.label(logit), width, "each path's share of its input"))
        for title, found in (
            ("Support through features", paths.through_features),
            ("Direct support", paths.direct[:3]),
            ("Against it: the last node is an inhibitor", paths.inhibiting[:3]),
        ):
            if found:
                lines.append(line((title, QUIET)))
            for path in found:
                lines += _one_path(view, path, logit, width)
    return lines


def _one_path(view: Attribution, path: Path, logit: int, width: int) -> list[Line]:
    steps = [_step(view, node) for node in path.nodes[-_MOST_STEPS:]]
    if len(path.nodes) > _MOST_STEPS:
        steps.insert(0, "…")
    token = logit_token(view.graph.nodes[logit])
    steps.append(f'logit "{safe(token)}"' if token else "logit")
    share = f"{number(100 * path.share, sign='+'):>7}% "
    return wrap(" → ".join(steps), width, lead=(share, ACCENT if path.share > 0 else WARN))


def _step(view: Attribution, node: int) -> str:
    about = view.graph.nodes[node]
    if about.kind != FEATURE:
        return f"{shape_of(about.kind).name.upper()} {view.label(node)}"
    if view.name(node):
        return f"{safe(about.id)} ({clip(view.label(node), 30)})"
    return safe(about.id)


def circuit_lines(view: Attribution, width: int, height: int) -> list[Line]:
    pins = view.annotations.pins
    sections = list(view.annotations.supernodes)
    sections.append(("Pinned, in no group", [node for node in pins if not view.group(node)]))
    lines = _drawing(view, pins, width, height) or []
    if not view.graph.features_among(pins):
        lines += wrap(
            "No feature is pinned. Press p on one to pin it, and watch the pinned score.", width
        )
        sections.append(
            (
                "Our own top five, which pack claims where no feature is pinned",
                top_features(view.graph),
            )
        )
    for title, members in sections:
        if members:
            lines.append(heading(safe(title), width))
            lines += [view.node_line(node, width) for node in members[:_MOST_MEMBERS]]
        if len(members) > _MOST_MEMBERS:
            lines.append(line((f"  and {len(members) - _MOST_MEMBERS:,} more", QUIET)))
    return lines


def _drawing(view: Attribution, nodes: list[int], width: int, height: int) -> list[Line] | None:
    if len(nodes) > MOST_ARROWS:
        return None
    box_of = {node: place for place, node in enumerate(nodes)}
    links = view.graph.links_among(nodes)
    arrows = [Arrow(box_of[source], box_of[target], weight) for source, target, weight in links]
    return layered([view.box(node) for node in nodes], arrows, width, 2 * height)


def note_lines(view: Attribution, width: int) -> list[Line]:
    lines = []
    for node in view.graph.ranked:
        if view.note(node):
            lines.append(view.node_line(node, width))
            lines += wrap(safe(view.note(node)), width, lead="    ")
    return lines or wrap("There are no notes. Press c on a node to write one.", width)
