"""`circuit-review score`"""

from circuit_review.core.errors import InputError
from circuit_review.core.evidence.graphs.reader import load_graph
from circuit_review.core.evidence.graphs.summary import summarise
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import scrub
from circuit_review.core.review import counted
from circuit_review.core.workers import map_paths

from ..arguments import Arguments, Parser
from ..output import complain, say, write


def parser() -> Parser:
    parser = Parser("score", "circuit-review score graph.json --format json")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a graph from circuit-tracer or Neuronpedia")
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    graphs = map_paths(_score, arguments.files)
    for graph in graphs:
        if "refused" in graph:
            complain(graph["refused"])
        elif arguments.format == "text":
            _describe(graph)
    if arguments.format == "json":
        write(dump({"graphs": graphs}, 3))
    return 2 if any("refused" in graph for graph in graphs) else 0


def _score(path: str) -> Json:
    try:
        if path.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise InputError(path, "is a table, which `circuit-review passport` reads")
        return {"path": scrub(path), **summarise(load_graph(path))}
    except InputError as error:
        return {"path": scrub(path), "refused": scrub(str(error))}


def _describe(graph: Json) -> None:
    def scores(holder: Json) -> str:
        if holder["replacement_score"] is None:
            return "no score"
        return f"replacement {holder['replacement_score']:.4f}, completeness {holder['completeness_score']:.4f}"

    sizes = (counted(graph[key], key[:-1].replace("_", " ")) for key in ("nodes", "links", "error_nodes"))
    say(f"Graph {graph['path']}: {', '.join(sizes)}")
    say(f"  pruned graph  {scores(graph)}")
    if graph["pinned"]:
        say(f"  pinned only   {scores(graph['pinned'])}")
    if graph["top_features"]:
        say(f"  top features  {', '.join(graph['top_features'])}")
    for note in graph["notes"]:
        say(f"  note          {note}")
