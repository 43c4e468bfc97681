"""The catalogue of finding codes. It feeds the messages, `explain` and docs/codes.md."""

from typing import NamedTuple

PREFIX = "INTERPRETABILITY_"
GATES = ("schema", "graph", "recompute", "source")


class Code(NamedTuple):
    gate: str
    meaning: str
    fix: str


def _gate(gate: str, **codes: tuple[str, str]) -> dict[str, Code]:
    return {name: Code(gate, *text) for name, text in codes.items()}


CODES = {
    **_gate(
        "schema",
        REPLAY_FIELD_REQUIRED=(
            "A row lacks a required field.",
            "Add the field, or build the bundle with `pack`.",
        ),
        REPLAY_FIELD_INVALID=(
            "A row, or one of its fields, has the wrong type.",
            "Use the type that the message names; write booleans as true or false, without quotes.",
        ),
        REPLAY_ID_DUPLICATE=("Two rows have one `replay_id`.", "Give each row its own id."),
        TOY_PROMPT_REF_REQUIRED=(
            "A row cites no prompt, or carries the prompt's text.",
            "Cite the prompt in `toy_prompt_ref` and delete any `prompt_body`.",
        ),
        FEATURE_IDS_REQUIRED=(
            "A row claims no feature.",
            "List the claimed features in `sparse_feature_ids`.",
        ),
        FEATURE_CATALOG_REF_REQUIRED=(
            "A claimed feature is missing from the catalog.",
            "Add it to feature_catalog.json, or correct its id.",
        ),
        FEATURE_NAME_UNVERIFIABLE=(
            "The row says that a feature's name cannot be checked.",
            "Back the name with a summary, or use a neutral one; then clear the flag.",
        ),
        MACHINE_READABLE_EDGES_REQUIRED=(
            "The circuit is not given as nodes and edges.",
            "Fill `graph_nodes` and `graph_edges`, and cite the graph in `attribution_graph_ref`.",
        ),
        APPROXIMATION_SCORE_REQUIRED=(
            "The approximation score is not a number from 0 to 1.",
            "Declare the measured score; `circuit-review score` computes it from a graph.",
        ),
        FEATURE_VIS_SUMMARY_REQUIRED=(
            "A row cites no feature summary.",
            "Cite one or more in `feature_visualization_summary_refs`.",
        ),
        CAUSAL_DELTA_REQUIRED=(
            "A row lacks an inhibition or an injection result.",
            "Run both interventions and cite their files (`inhibition` and `injection` in claims.toml).",
        ),
        INTERVENTION_RECEIPT_REQUIRED=(
            "Transparency is claimed with no intervention behind it.",
            "Cite the result in `causal_intervention_receipt_ref`, or set `transparency_claim` to false.",
        ),
        FAITHFULNESS_REQUIRES_LIMITS=(
            "Faithfulness is claimed with no stated limit.",
            "Cite the limits in `faithfulness_limit_ref`, or set `faithfulness_claim` to false.",
        ),
        PRIVATE_WEIGHTS_FORBIDDEN=(
            "A row or a catalog entry says that it exports private weights.",
            "Take the weights out of the bundle, then clear the flag.",
        ),
        RAW_ACTIVATION_DUMP_FORBIDDEN=(
            "A row or a catalog entry says that it exports raw activations.",
            "Replace the activations with summaries, then clear the flag.",
        ),
        PROPRIETARY_PROMPT_FORBIDDEN=(
            "A row says that it exports a proprietary prompt.",
            "Take the prompt out of the bundle, then clear the flag.",
        ),
        HIDDEN_COT_FORBIDDEN=(
            "A row says that it exports hidden reasoning.",
            "Take the reasoning out of the bundle, then clear the flag.",
        ),
        RELEASE_AUTHORITY_FORBIDDEN=(
            "A row claims to authorise a release, which evidence cannot do.",
            "Set `release_authorized` to false.",
        ),
        TARGET_REF_REQUIRED=(
            "A row or the protocol does not say what it is about.",
            "Fill the row's `target_ref`, or the protocol's `target_refs`.",
        ),
        BODY_RECEIPT_BOUNDARY_REQUIRED=(
            "A row does not keep its contents out of receipts.",
            "Set `body_in_receipt` to false.",
        ),
        PRIVATE_OR_RAW_BODY_FORBIDDEN=(
            "A row holds a home folder, a key or a raw body.",
            "Delete it, and cite files by paths relative to the bundle.",
        ),
        EVIDENCE_REF_UNRESOLVED=(
            "A cited file is absent from the bundle. A Plectis bundle needs `--strict` for this.",
            "Add the file to the bundle, or correct the ref.",
        ),
    ),
    **_gate(
        "graph",
        GRAPH_EDGE_ENDPOINT_UNRESOLVED=(
            "An edge starts or ends at something that is not a node.",
            "Declare the node in `graph_nodes`, or correct the edge.",
        ),
        GRAPH_PATH_REQUIRED=(
            "No path leads from what is claimed to the output.",
            "Name the parts or edges that connect them; an edge of weight 0 connects nothing.",
        ),
        GRAPH_EDGE_WEIGHT_INVALID=(
            "An edge has no finite weight.",
            "Give the edge its measured weight.",
        ),
        GRAPH_NODE_DUPLICATE=(
            "One node id is declared twice.",
            "Keep one declaration, or rename the other node.",
        ),
        ERROR_NODE_BUDGET_EXCEEDED=(
            "The graph has more error nodes than the row admits.",
            "Declare the true number in `uninterpretable_error_node_budget`.",
        ),
        DECORATIVE_WEIGHT_SEQUENCE=(
            "One edge's weight changes by a constant step from row to row, as invented numbers do.",
            "Replace the weights with measured ones.",
        ),
        GRAPH_EDGE_NOT_IN_EVIDENCE=(
            "The row's graph departs from the graph file or table that it cites.",
            "Pack the bundle again, so that the row is drawn from its evidence.",
        ),
    ),
    **_gate(
        "recompute",
        TOY_TRANSFORMER_FIXTURE_SPEC_REQUIRED=(
            "There is nothing to recompute.",
            "Add `toy_transformer_runtime`, or cite an attribution graph or an evidence table that is in the bundle.",
        ),
        TOY_TRANSFORMER_SPEC_INVALID=(
            "The toy model has a wrong shape, index, type or weight.",
            "Correct the field that the message names.",
        ),
        TOY_TRANSFORMER_DECLARED_TOP_FEATURE_MISMATCH=(
            "The declared top feature is not the one that the toy model gives.",
            "Run the analysis again on these weights, and declare what it finds.",
        ),
        TOY_TRANSFORMER_RUNTIME_REQUIRED=(
            "The toy model supports no winner: the methods disagree, or nothing moves the logit.",
            "Withdraw the claim, or use an input on which attribution and ablation agree.",
        ),
        REPLACEMENT_SCORE_MISMATCH=(
            "The declared score is more than 0.005 from the recomputed one.",
            "Declare the recomputed score, or pack the bundle again.",
        ),
        EVIDENCE_INVALID=(
            "A cited graph cannot be scored, or a cited table cannot be graded.",
            "Correct the file at the place named, and pack the bundle again.",
        ),
        CLAIM_LEVEL_OVERSTATED=(
            "The row declares a higher level than its evidence carries.",
            "Declare a lower level, or run the experiments that `circuit-review passport` lists.",
        ),
        CLAIM_NOT_SUPPORTED=(
            "The claim's own evidence shows no effect, or the opposite one.",
            "Withdraw or correct the claim. If it is a control that is meant to fail, declare its `level`.",
        ),
        GRAPH_MODEL_MISMATCH=(
            "The cited graph was made on another model than the one in the claim's scope.",
            "Cite a graph of that model, or correct `model` under [scope].",
        ),
        CLAIM_CHANGED_AFTER_FREEZE=(
            "The claim is not the one that was frozen.",
            "Restore the claim, or freeze the new one and test it on fresh held-out pairs.",
        ),
        CLAIM_LEVEL_TOO_LOW=(
            "With `--min-level`: a row's evidence stops below that level.",
            "Run the experiments that `circuit-review passport` lists.",
        ),
    ),
    **_gate(
        "source",
        SOURCE_MODULE_IMPORT_INVALID=(
            "A source module is not the copy that the manifest describes.",
            "Copy the file into the bundle again and update its manifest entry; `pack` does both.",
        ),
        SOURCE_MODULE_BODY_TEXT_IN_RECEIPT_FORBIDDEN=(
            "A module asks for its text to be put in receipts.",
            "Set the module's `body_text_in_receipt` to false.",
        ),
        SOURCE_BODY_TEXT_IN_RECEIPT_FORBIDDEN=(
            "The manifest asks for source text to be put in receipts.",
            "Set the manifest's `body_text_in_receipt` to false.",
        ),
        SOURCE_MODULES_REQUIRED=(
            "The bundle holds no source.",
            "List the analysis code under `modules`.",
        ),
    ),
    **_gate(
        "bundle",
        PROTOCOL_ROUTE_REQUIRED=(
            "The protocol names another format.",
            "Set `selected_route_id` to mechanistic_interpretability_circuit_attribution_replay.",
        ),
        BODY_IMPORT_STATUS_REQUIRED=(
            "The protocol does not say that its run is complete.",
            "Once it is, set `body_import_status` to real_runtime_receipt_landed.",
        ),
        BODY_IMPORT_VERIFICATION_REQUIRED=(
            "The protocol does not record a passed import.",
            "`body_import_verification` needs `status` pass and `body_in_receipt` false.",
        ),
        SELECTED_PATTERN_IDS_MISMATCH=(
            "The protocol's list of rows differs from the rows.",
            "Restore the missing row, or list the rows' ids in order.",
        ),
        AUTHORITY_CEILING_REQUIRED=(
            "The policy grants more, or demands less, than a public bundle may.",
            "Set the two `public_…` keys of `authority_ceiling` to true, and every other key to false.",
        ),
        REPLAY_ROWS_REQUIRED=(
            "The bundle makes no claim.",
            "Put one or more claims in `claims`, or in a Plectis bundle's `attribution_replays`.",
        ),
        SECRET_DETECTED=(
            "A file holds a credential.",
            "Revoke the credential, then delete it from the file.",
        ),
        PRIVATE_PROMPTS_INCLUDED=(
            "A file in the bundle is the prompt file that a claim keeps private.",
            "Move it out of the bundle, or pack with `pairs_public = true`.",
        ),
        FILE_NOT_SCANNED=(
            "Something in the folder cannot be digested and scanned for secrets.",
            "Replace it with a readable, regular, plain file that has a UTF-8 name, or delete it.",
        ),
        PACKED_FILE_MISSING=(
            "A file that `pack` wrote is absent, empty or a Git LFS pointer.",
            "Fetch or restore the file, or pack the bundle again.",
        ),
        PACKED_FILE_CHANGED=(
            "A table, an intervention or the list of claims is not the one that `pack` wrote.",
            "Restore the file, or move it out of the bundle and pack again.",
        ),
        PACKED_CLAIM_MISSING=(
            "A claim that `pack` wrote is gone, or no longer cites its own results.",
            "Restore the claim. To withdraw it, take it out of claims.toml and pack again.",
        ),
        PACK_UNFINISHED=(
            "`pack` did not finish writing the bundle, so old and new files may be mixed.",
            "Pack the bundle again.",
        ),
        NEGATIVE_CASE_MISSING=(
            "A row that must be refused was not refused for its reason.",
            "Restore the case's file, so that its row breaks the rule that it is named for.",
        ),
    ),
    **_gate(
        "input",
        BUNDLE_UNUSABLE=(
            "The bundle cannot be read, so nothing was judged.",
            "Correct the file named and check again.",
        ),
    ),
    **_gate(
        "replay",
        MODEL_REPLAY_MISMATCH=(
            "The model does not give a value that the evidence records.",
            "Measure the claim again with `circuit-review experiment run`.",
        ),
    ),
}
