"""What `circuit-review score` prints."""

from functools import partial

from circuit_review.core.errors import InputError, ReviewError
from circuit_review.core.evidence.graphs.explore import logit_token, prompt
from circuit_review.core.evidence.graphs.graph import Graph
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.evidence.graphs.summary import summarise, summarise_comparison
from circuit_review.core.evidence.node_kinds import LOGIT
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import redact, scrub
from circuit_review.core.wording import counted
from circuit_review.core.workers import map_paths

from .arguments import Arguments
from .output import complain, say, write

_FEATURES_NAMED = 5


def print_report(arguments: Arguments) -> int:
    """Returns the exit status."""
    if arguments.compare:
        report = _compare(arguments.files, arguments.public_prompt)
    else:
        report = {"graphs": map_paths(partial(_score, arguments.public_prompt), arguments.files)}

    for graph in report["graphs"]:
        if "refused" in graph:
            complain(graph["refused"])
        elif arguments.format == "text":
            _print_graph(graph)
    if arguments.format == "json":
        write(dump(report, 3))
    elif report.get("comparison"):
        _print_comparison(report["comparison"])
    return 2 if any("refused" in graph for graph in report["graphs"]) else 0


def _score(public_prompt: bool, path: str) -> Json:
    return _read(path, public_prompt)[1]


def _compare(paths: list[str], public_prompt: bool) -> Json:
    if len(paths) != 2:
        raise ReviewError(f"--compare needs two graphs, and was given {len(paths)}")
    first, first_entry = _read(paths[0], public_prompt)
    second, second_entry = _read(paths[1], public_prompt)
    comparison = summarise_comparison(first, second) if first and second else None
    return {"graphs": [first_entry, second_entry], "comparison": comparison}


def _read(path: str, public_prompt: bool) -> tuple[Graph | None, Json]:
    """The graph, unless it is refused, and its entry in the report."""
    try:
        if path.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise InputError(path, "is a table, which `circuit-review passport` reads")
        graph = load_graph(path)
    except InputError as error:
        return None, {"path": scrub(path), "refused": scrub(str(error))}
    entry = {"path": scrub(path), **summarise(graph)}
    if public_prompt:
        logits = graph.of_kind(LOGIT)
        token = logit_token(graph.nodes[logits[0]]) if logits else None
        entry["prompt"] = redact(prompt(graph)) or None
        entry["top_logit"] = token and redact(token)
    return graph, entry


def _print_graph(graph: Json) -> None:
    nodes = counted(graph["nodes"], "node")
    links = counted(graph["links"], "link")
    say(f"Graph {graph['path']}: {nodes}, {links}, {counted(graph['error_nodes'], 'error node')}")
    if graph.get("prompt"):
        _print_line("prompt", graph["prompt"])
    if graph.get("top_logit"):
        _print_line("top logit", f'"{graph["top_logit"]}"')
    _print_line("pruned graph", _scores_text(graph))
    if graph["pinned"]:
        _print_line("pinned only", _scores_text(graph["pinned"]))
    baseline = graph["random_baseline"]
    if baseline:
        _print_line("random pins", _scores_text(baseline))
        draws = f"{baseline['draws']} draws of {counted(baseline['features'], 'feature')}"
        _print_line(
            "",
            f"the mean of {draws}; the pins are matched or beaten in {baseline['draws_as_good']}",
        )
    if graph["top_features"]:
        _print_line("top features", ", ".join(graph["top_features"]))
    for note in graph["notes"]:
        _print_line("note", note)


def _print_comparison(comparison: Json) -> None:
    if comparison["overlap"] is None:
        say("Compared: the overlap is unknown")
    else:
        say(f"Compared: {comparison['overlap']:.1%} of the features' influence overlaps")
    for key, title in (
        ("shared", "in both"),
        ("only_first", "first only"),
        ("only_second", "second only"),
    ):
        features = comparison[key]
        if features:
            names = [
                (each["first"] or each["second"])["node"] for each in features[:_FEATURES_NAMED]
            ]
            _print_line(title, f"{counted(len(features), 'feature')}, led by {', '.join(names)}")
    for note in comparison["notes"]:
        _print_line("note", note)


def _scores_text(scores: Json) -> str:
    if scores["replacement_score"] is None:
        return "no score"
    return f"replacement {scores['replacement_score']:.4f}, completeness {scores['completeness_score']:.4f}"


def _print_line(title: str, text: str) -> None:
    say(f"  {title:<14}{text}")
