"""Drafts a claims file from a graph's pins."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from ..claims.claims_file import id_from_path
from ..evidence.graphs.pinned_route import PinnedRoute, pinned_route
from ..evidence.graphs.reader import load_graph
from ..jsonio import strings

# The graph's tokens stay out of this, since a bundle holds a copy of it.
_TEMPLATE = """\
# A claim for `circuit-review experiment run`. Paths are relative to this file.
# This file is copied into the bundle, so write nothing here that must stay private.

[scope]
model = {model}  # a hub name, or a folder
transcoders = {transcoders}  # a hub name, as owner/name@revision, or a folder
behaviour = ""  # the task, in a few words
metric = "logit difference"
grain = "transcoder features"
pairs = "pairs.jsonl"
pairs_public = false
prepend_bos = true  # as circuit-tracer does

[[claim]]
id = {id}
wording = ""  # one sentence that says what the features do
limits = ""   # where the claim was not tested
candidate = {candidate}
receivers = {receivers}
"""


class Draft(NamedTuple):
    text: str
    route: PinnedRoute
    tokens: dict[str, str]  # for each position that the pairs must name, the graph's token there
    blanks: list[str]  # the keys that are left to fill in


def draft_claims(
    graph_path: str, claims_path: str, names: Mapping[int, str], model: str, transcoders: str
) -> Draft:
    """`names` holds names for the graph's tokens, by their indexes."""
    graph = load_graph(graph_path)
    route = pinned_route(graph, graph_path, names)
    metadata = graph.notes.metadata
    scan = next(iter(strings([metadata.get("scan")])), "")
    sources = {
        "model": _from_folder_of(claims_path, model),
        # circuit-tracer writes the hub's name as `scan`. Neuronpedia writes the model's there.
        "transcoders": _from_folder_of(claims_path, transcoders)
        or (scan.replace("//", "/") if "/" in scan else ""),
    }
    fields = {
        **sources,
        "id": id_from_path(graph_path.removesuffix(".gz")) or "features",
        "candidate": list(map(str, route.candidate)),
        "receivers": list(map(str, route.receivers)),
    }
    written = {key: json.dumps(value, ensure_ascii=False) for key, value in fields.items()}
    prompt = dict(enumerate(strings(metadata.get("prompt_tokens"))))
    return Draft(
        text=_TEMPLATE.format(**written),
        route=route,
        tokens={name: prompt.get(at, "").strip() for name, at in route.positions.items()},
        blanks=[*(key for key in sources if not sources[key]), "behaviour", "wording", "limits"],
    )


def _from_folder_of(claims_path: str, name: str) -> str:
    """A folder as the claims file must name it. A hub name stays as it is."""
    if not os.path.isdir(name):
        return name
    return os.path.relpath(name, os.path.dirname(os.path.abspath(claims_path)))
