"""One edit for each way to fail, with exactly the codes that it must raise."""

import math

from .support import CATALOG, DELETE, MANIFEST, POLICY, PROTOCOL, ROWS, TOKEN

SCORE, EDGES = "replacement_model_approximation_score", "MACHINE_READABLE_EDGES_REQUIRED"
INVALID, NO_PATH = "REPLAY_FIELD_INVALID", "GRAPH_PATH_REQUIRED"
ROW_EDITS = [
    ("sufficiency_label", DELETE, "REPLAY_FIELD_REQUIRED"),
    ("transparency_claim", "true", INVALID),
    ("release_authorized", 1, INVALID),
    ("uninterpretable_error_node_budget", True, INVALID),
    ("uninterpretable_error_node_budget", "0", INVALID),
    ("sparse_feature_ids/0", 3, INVALID),
    ("sparse_feature_ids/0", None, INVALID),
    ("feature_visualization_summary_refs/0", 3, INVALID),
    ("feature_visualization_summary_refs/0", None, ""),
    ("graph_edges/2", "an edge", INVALID),
    ("graph_nodes/3", "a node", f"{INVALID} GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_nodes/3/node_kind", " ", INVALID),
    ("graph_nodes/3/node_id", None, f"{INVALID} GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("claim_level", "proven", INVALID),
    ("claim", "text", INVALID),
    ("toy_prompt_ref", " ", "TOY_PROMPT_REF_REQUIRED"),
    ("prompt_body", "hello", "TOY_PROMPT_REF_REQUIRED"),
    ("sparse_feature_ids", [], f"FEATURE_IDS_REQUIRED {NO_PATH}"),
    ("sparse_feature_ids/0", "unknown", "FEATURE_CATALOG_REF_REQUIRED"),
    ("unverifiable_feature_name_claim", True, "FEATURE_NAME_UNVERIFIABLE"),
    ("attribution_graph_ref", None, EDGES),
    ("graph_edges", [], f"{EDGES} {NO_PATH}"),
    ("graph_nodes", [], f"{EDGES} {NO_PATH} GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_screenshot_only", True, EDGES),
    ("machine_readable_edges_present", False, EDGES),
    *(
        (SCORE, bad, "APPROXIMATION_SCORE_REQUIRED")
        for bad in (1.01, -0.01, math.nan, True, "0.5", None, 10**400)
    ),
    *((SCORE, good, "") for good in (0, 1, 1.0)),
    ("feature_visualization_summary_refs", [" "], "FEATURE_VIS_SUMMARY_REQUIRED"),
    ("causal_inhibition_delta_ref", "", "CAUSAL_DELTA_REQUIRED"),
    ("causal_injection_delta_ref", None, "CAUSAL_DELTA_REQUIRED"),
    ("causal_intervention_receipt_ref", None, "INTERVENTION_RECEIPT_REQUIRED"),
    ("faithfulness_limit_ref", None, "FAITHFULNESS_REQUIRES_LIMITS"),
    ("private_model_weights_exported", True, "PRIVATE_WEIGHTS_FORBIDDEN"),
    ("raw_activation_dump_exported", True, "RAW_ACTIVATION_DUMP_FORBIDDEN"),
    ("proprietary_prompt_exported", True, "PROPRIETARY_PROMPT_FORBIDDEN"),
    ("hidden_chain_of_thought_exported", True, "HIDDEN_COT_FORBIDDEN"),
    ("release_authorized", True, "RELEASE_AUTHORITY_FORBIDDEN"),
    ("target_ref", "", "TARGET_REF_REQUIRED"),
    ("body_in_receipt", True, "BODY_RECEIPT_BOUNDARY_REQUIRED"),
    *(
        ("extra", private, "PRIVATE_OR_RAW_BODY_FORBIDDEN")
        for private in (
            "/home/ada/x",
            ["C:\\Users\\ada"],
            {"a": "/Users/ada"},
            {"raw_activation_tensor": 1},
        )
    ),
    ("extra", "a task-specific, risk-free label", ""),
    ("graph_edges/2/target", "nowhere", "GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_edges/2/source", DELETE, "GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("graph_edges/1/weight", 0, NO_PATH),
    ("graph_edges/1/target", "token_1", NO_PATH),
    *(
        ("graph_edges/2/weight", bad, "GRAPH_EDGE_WEIGHT_INVALID")
        for bad in (DELETE, math.inf, "0.1", True)
    ),
    ("graph_nodes/0/node_id", "hidden_1", "GRAPH_NODE_DUPLICATE GRAPH_EDGE_ENDPOINT_UNRESOLVED"),
    ("uninterpretable_error_node_budget", 0, "ERROR_NODE_BUDGET_EXCEEDED"),
    ("claim_level", "readable pattern", "CLAIM_LEVEL_OVERSTATED"),
]
TOY, BAD_SPEC = "toy_transformer_runtime", "TOY_TRANSFORMER_SPEC_INVALID"
WINNER, RUNTIME = (
    "TOY_TRANSFORMER_DECLARED_TOP_FEATURE_MISMATCH",
    "TOY_TRANSFORMER_RUNTIME_REQUIRED",
)
IDS, VERIFICATION = "SELECTED_PATTERN_IDS_MISMATCH", "BODY_IMPORT_VERIFICATION_REQUIRED"
FILE_EDITS = [
    (ROWS, "attribution_replays/1/replay_id", "token-1-via-unit-1", f"REPLAY_ID_DUPLICATE {IDS}"),
    (ROWS, "attribution_replays/1/replay_id", " ", f"{INVALID} {IDS}"),
    (ROWS, "attribution_replays/1", 7, f"{INVALID} {IDS} {NO_PATH}"),
    (ROWS, "attribution_replays", [], f"REPLAY_ROWS_REQUIRED {IDS}"),
    (ROWS, TOY, DELETE, "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"),
    (ROWS, TOY, [], BAD_SPEC),
    *((ROWS, f"{TOY}/token_ids", bad, BAD_SPEC) for bad in ([], 1, [3], [-1], [True], [0.0])),
    *(
        (ROWS, f"{TOY}/embeddings", bad, BAD_SPEC)
        for bad in (1, [], [[]], [1], [[1.0]], [[1e308, 1e308]] * 3)
    ),
    (ROWS, f"{TOY}/target_logit_index", 2, BAD_SPEC),
    (ROWS, f"{TOY}/layer1/1", DELETE, BAD_SPEC),
    (ROWS, f"{TOY}/layer1/1", [0.1, 0.2], BAD_SPEC),
    *((ROWS, f"{TOY}/layer2/0/0", bad, BAD_SPEC) for bad in (math.nan, True, "1")),
    (ROWS, f"{TOY}/expected_top_feature_by_attribution", "toy_hidden_feature_0", WINNER),
    (ROWS, f"{TOY}/expected_top_feature_by_ablation", DELETE, WINNER),
    (
        ROWS,
        f"{TOY}/layer2/0/1",
        -0.35,
        f"{WINNER} {RUNTIME}",
    ),  # saturation: ablation picks unit 0, attribution 1
    (
        ROWS,
        f"{TOY}/layer2",
        [[0, -0.1], [0, 0.2720958], [0, 0]],
        f"{WINNER} {RUNTIME}",
    ),  # the terms cancel
    (
        ROWS,
        f"{TOY}/layer2",
        [[0, 8e-7], [0, 2e-6], [0, -1.5e-6]],
        f"{WINNER} {RUNTIME}",
    ),  # no unit moves it alone
    (CATALOG, "features/0/private_model_weights_exported", True, "PRIVATE_WEIGHTS_FORBIDDEN"),
    (CATALOG, "features/5/raw_activation_dump_exported", True, "RAW_ACTIVATION_DUMP_FORBIDDEN"),
    (CATALOG, "features/0/public_label", TOKEN, "SECRET_DETECTED"),
    (PROTOCOL, "selected_route_id", "other", "PROTOCOL_ROUTE_REQUIRED"),
    (PROTOCOL, "body_import_status", DELETE, "BODY_IMPORT_STATUS_REQUIRED"),
    (PROTOCOL, "target_refs", [""], "TARGET_REF_REQUIRED"),
    (PROTOCOL, "body_import_verification", "pass", VERIFICATION),
    (PROTOCOL, "body_import_verification/status", "fail", VERIFICATION),
    (PROTOCOL, "body_import_verification/body_in_receipt", DELETE, VERIFICATION),
    (PROTOCOL, "selected_pattern_ids/5", DELETE, IDS),
    (PROTOCOL, "selected_pattern_ids", DELETE, ""),
    (PROTOCOL, "circuit_review_format", 2, "BUNDLE_UNUSABLE"),
    (
        POLICY,
        "authority_ceiling/public_runtime_receipt_required",
        DELETE,
        "AUTHORITY_CEILING_REQUIRED",
    ),
    (POLICY, "authority_ceiling/anything_else", 0, "AUTHORITY_CEILING_REQUIRED"),
    (MANIFEST, "modules", [], "SOURCE_MODULES_REQUIRED"),
    (MANIFEST, "modules/0", 1, "SOURCE_MODULE_IMPORT_INVALID"),
    (MANIFEST, "body_text_in_receipt", True, "SOURCE_BODY_TEXT_IN_RECEIPT_FORBIDDEN"),
    (
        MANIFEST,
        "modules/0/body_text_in_receipt",
        True,
        "SOURCE_MODULE_BODY_TEXT_IN_RECEIPT_FORBIDDEN",
    ),
    (MANIFEST, "modules/0/target_ref", "moved/from/source_modules/toy_analysis.py", ""),
]
OFF, CHANGED = "GRAPH_EDGE_NOT_IN_EVIDENCE", "CLAIM_CHANGED_AFTER_FREEZE"
EVIDENCE_EDITS = [
    ("v1-graph", "graph_edges/0/weight", 0.123, OFF),
    ("v1-graph", "graph_edges/0/target", "1_2983_4", OFF),
    ("v1-graph", "graph_nodes/4/node_kind", "sparse_feature", OFF),
    ("v1-graph", "graph_nodes/4/node_kind", "token_embedding", OFF),
    ("v1-graph", SCORE, 0.99, "REPLACEMENT_SCORE_MISMATCH"),
    ("v1-graph", SCORE, None, "APPROXIMATION_SCORE_REQUIRED"),
    ("v1-graph", "attribution_graph_ref", "absent.json", "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED"),
    (
        "v1-measured",
        "causal_intervention_receipt_ref",
        "absent.csv",
        "TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED",
    ),
    ("v1-measured", "graph_edges/0/weight", 0.99, OFF),
    ("v1-measured", "graph_edges/2", DELETE, OFF),
    ("v1-measured", "graph_edges/2/target", "logit", OFF),
    ("v1-measured", SCORE, 0.99, "REPLACEMENT_SCORE_MISMATCH"),
    ("v1-measured", "claim_level", "mechanism slice", "CLAIM_LEVEL_OVERSTATED"),
    ("v1-measured", "claim_level", "local causal contributor", ""),
    *(
        ("v1-measured", f"claim/{key}", ["x"], CHANGED)
        for key in (
            "wording",
            "candidate",
            "receivers",
            "receiver_input",
            "rival",
            "position",
            "doses",
            "exclusions",
        )
    ),
    ("v1-measured", "claim/scope/metric", "accuracy", CHANGED),
    ("v1-measured", "claim/scope/model", "a larger one", CHANGED),
    ("v1-graph", "claim/wording", "more", CHANGED),
    ("v1-graph", "sparse_feature_ids/0", "9_9_9", f"{OFF} FEATURE_CATALOG_REF_REQUIRED"),
    ("v1-measured", "claim/limits", "narrower", ""),
]
