"""A replay row's fields, and the parts of it that can be used whatever else is wrong with it."""

from collections.abc import Mapping
from typing import NamedTuple

from ...bundle.folder import ROWS_FILE
from ...evidence.subgraph import Link, Subgraph
from ...jsonio import Json, Place, finite, objects, strings
from ..problem import Problem

ROWS_KEY = "attribution_replays"
SCORE = "replacement_model_approximation_score"
BUDGET = "uninterpretable_error_node_budget"
GRAPH_REF = "attribution_graph_ref"
RECEIPT_REF = "causal_intervention_receipt_ref"
SUMMARY_REFS = "feature_visualization_summary_refs"
EVIDENCE_REFS = (
    "toy_prompt_ref",
    GRAPH_REF,
    "causal_inhibition_delta_ref",
    "causal_injection_delta_ref",
    RECEIPT_REF,
    "faithfulness_limit_ref",
    "contradiction_case_ref",
    "cold_replay_ref",
)
_REF_PLACES = [(field,) for field in EVIDENCE_REFS]
EXPORT_FLAGS = {
    "private_model_weights_exported": "PRIVATE_WEIGHTS_FORBIDDEN",
    "raw_activation_dump_exported": "RAW_ACTIVATION_DUMP_FORBIDDEN",
    "proprietary_prompt_exported": "PROPRIETARY_PROMPT_FORBIDDEN",
    "hidden_chain_of_thought_exported": "HIDDEN_COT_FORBIDDEN",
}
FORBIDDEN_FLAGS = {
    **EXPORT_FLAGS,
    "unverifiable_feature_name_claim": "FEATURE_NAME_UNVERIFIABLE",
    "graph_screenshot_only": "MACHINE_READABLE_EDGES_REQUIRED",
    "release_authorized": "RELEASE_AUTHORITY_FORBIDDEN",
}
REQUIRED_REPLAY_FIELDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("replay_id", "sufficiency_label", "faithfulness_label"), (str,)),
    SCORE: (float, int),
    BUDGET: (int,),
    **dict.fromkeys(
        ("transparency_claim", "faithfulness_claim", "machine_readable_edges_present"), (bool,)
    ),
    **dict.fromkeys(("sparse_feature_ids", "graph_nodes", "graph_edges", SUMMARY_REFS), (list,)),
    **dict.fromkeys((*EVIDENCE_REFS, "target_ref"), (str, type(None))),
    **dict.fromkeys((*FORBIDDEN_FLAGS, "body_in_receipt"), (bool,)),
}


class Row(NamedTuple):
    number: int
    fields: Json  # empty when the row is not an object
    replay_id: str | None
    graph: Subgraph
    unnamed_nodes: list[int]  # the places of those that lack an id or a kind
    repeated_nodes: dict[int, str]  # ids that an earlier node has, by place

    @property
    def claim(self) -> Json:
        """Empty when the row carries none, or one that is not an object."""
        claim = self.fields.get("claim")
        return claim if isinstance(claim, dict) else {}

    def refs(self) -> dict[str, Place]:
        """Each evidence ref that is given, with the first place in the row that cites it."""
        get = self.fields.get
        cited: list[tuple[object, Place]] = [
            *zip(map(get, EVIDENCE_REFS), _REF_PLACES, strict=True)
        ]
        for ref in strings(get(SUMMARY_REFS)):
            cited.append((ref, (SUMMARY_REFS,)))
        for index, edge in objects(get("graph_edges")):
            if "evidence_ref" in edge:
                cited.append((edge["evidence_ref"], ("graph_edges", index)))
        return {ref: place for ref, place in cited if type(ref) is str and ref.strip()}


def given(value: object) -> str | None:
    """Text that is there: null, empty and blank all count as not given."""
    return value if type(value) is str and value.strip() else None


def admits_private_material(fields: Json) -> bool:
    return any(map(fields.get, EXPORT_FLAGS))


def in_row(row: Row, code: str, message: str, *place: str | int) -> Problem:
    return Problem(code, message, ROWS_FILE, (ROWS_KEY, row.number, *place), row.number)


def read_row(number: int, value: object, labels: Mapping[str, str]) -> Row:
    fields = value if isinstance(value, dict) else {}
    kinds: dict[str, str] = {}
    unnamed, repeated = [], {}
    for index, node in objects(fields.get("graph_nodes")):
        node_id, kind = given(node.get("node_id")), given(node.get("node_kind"))
        if not node_id or not kind:
            unnamed.append(index)
        if node_id in kinds:
            repeated[index] = node_id
        elif node_id:
            kinds[node_id] = kind or ""
    edges = [
        Link(i, given(edge.get("source")), given(edge.get("target")), finite(edge.get("weight")))
        for i, edge in objects(fields.get("graph_edges"))
    ]
    features = list(dict.fromkeys(strings(fields.get("sparse_feature_ids"))))
    graph = Subgraph(features, kinds, edges, labels)
    return Row(number, fields, given(fields.get("replay_id")), graph, unnamed, repeated)
