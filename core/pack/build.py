"""Turns claims and the files that they name into the files of a bundle."""

import json
import os
import re
from contextlib import suppress

from .. import limits
from ..bundle import rows
from ..bundle.folder import CATALOG_FILE, POLICY_FILE, PROTOCOL_FILE, ROWS_FILE, SOURCES_FILE
from ..bundle.load import BUNDLE_FORMAT_VERSION
from ..bundle.manifest import earlier_manifest
from ..bundle.write import write_bundle
from ..errors import InputError
from ..evidence.graphs.compression import decompressed
from ..evidence.graphs.kinds import ERROR_NODE
from ..evidence.graphs.reader import read_graph
from ..gates.bundle_wide import IMPORT_STATUS, REQUIRED_AUTHORITY, ROUTE
from ..jsonio import Json, dump, parse_object, strings
from ..passport.figures import Figures
from ..passport.table import Table, read_evidence, without_prose
from ..privacy import quote
from ..storage import read_file
from .anonymise import anonymous_graph, graph_prompts, opaque_ids
from .claims import Claim, Claims, frozen_claim, load_claims, parse_claims
from .leaks import refuse_private
from .sources import Sources
from .stories import Story, claimed_features, graph_story, table_story


class Builder:
    def __init__(self, out: str, public_prompt: bool = False) -> None:
        self.out, self.public_prompt = out, public_prompt
        earlier = earlier_manifest(out)
        self._replaced = {os.path.realpath(os.path.join(out, name)) for name in (earlier.paths if earlier else ())}
        self._measured = False
        self.files: dict[str, bytes] = {}
        self._rows: list[Json] = []
        self._catalog: dict[str, Json] = {}
        self._sources = Sources()
        self._copied: dict[str, bytes] = {}  # by the author's path: files that enter the bundle as they are
        self._private_prompts: set[str] = set()

    def add_input(self, path: str) -> None:
        if os.path.isfile(inside := os.path.join(path, "claims.toml")):
            path = inside
        if path.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise InputError(path, "is a table; name it as `evidence` in a claims.toml, which `init` starts")
        if path.lower().endswith(".toml"):
            self.add_sources(claims := load_claims(path))
            self.add_claims(claims)
        else:
            self._add_graph(path)

    def _add_graph(self, path: str) -> None:
        """A bare graph stands for the shortest claims file that names it."""
        stem = re.sub(r"[^\w.-]", "-", os.path.splitext(os.path.basename(path))[0]).lstrip("-.")[:100]
        name = stem if self.public_prompt and stem else f"graph-{len(self._rows) + 1}"
        text = f'[[claim]]\nid = "{name}"\ngraph = "graphs/{name}.json"\n'
        claims = parse_claims(text.encode(), f"{name}.toml")
        claims.claims[0].graph = os.path.join(".", path)  # so that a leading ~ stays a name
        self._add_claim(claims, claims.claims[0], claims.stated_scope(None), None, None)
        self._sources.add(claims.file, claims.data)

    def add_claims(self, claims: Claims, measured: dict[str, Table] | None = None) -> None:
        """`measured` holds tables that stand in for the claims' own `evidence`."""
        if not claims.claims:
            raise InputError(claims.file, "has no [[claim]]")
        self._measured = bool(measured)
        prompts = claims.prompts()
        scope = claims.stated_scope(prompts)
        for claim in claims.claims:
            self._add_claim(claims, claim, scope, prompts, (measured or {}).get(claim.id))

    def add_sources(self, claims: Claims) -> None:
        """Apart from the claims, so that an experiment learns of a missing or telling file before it starts."""
        for path in (claims.file, claims.path(claims.scope.pairs)):
            self._keep(path)
        if not claims.scope.pairs_public and (prompts := claims.prompts()):
            self._private_prompts.update(_pair_prompts(prompts))
        self._copied[claims.file] = self._sources.add_claims(claims, self.public_prompt)
        for name in claims.sources:
            self._sources.add(name, self._copy(claims.path(name)))

    def refuse_leaks(self) -> None:
        refuse_private(self._copied, self._private_prompts)

    def _copy(self, path: str) -> bytes:
        self._copied[path] = self._read(path, limits.DOCUMENT_BYTES)
        return self._copied[path]

    def _read(self, path: str, limit: int) -> bytes:
        self._keep(path)
        return read_file(path, limit)

    def _keep(self, path: str) -> None:
        if os.path.realpath(path) in self._replaced:
            raise InputError(path, "is an input, and packing into that folder would replace it; choose another --out")

    def _put(self, path: str, data: bytes) -> str:
        self.files[path] = data
        return path

    def _add_claim(self, claims: Claims, claim: Claim, scope: Json, prompts: bytes | None, table: Table | None) -> None:
        if any(row["replay_id"].lower() == claim.id.lower() for row in self._rows):
            raise InputError(claims.file, f"another input also has a claim called {quote(claim.id)}")
        receipt = None
        if table is None and claim.evidence:
            path = claims.path(claim.evidence)
            evidence = read_evidence(self._read(path, limits.DOCUMENT_BYTES), path)
            if isinstance(evidence, Table):
                table = evidence
            else:
                receipt = self._put(f"evidence/{claim.id}.json", self._copy(path))
        if table:
            table = self._shareable(table, claim, scope["pairs_public"])
            receipt = self._put(f"evidence/{claim.id}.csv", table.to_csv())
        if claim.graph:
            story, graph_ref = self._graph(claims.path(claim.graph), claim)
        elif table:
            story, graph_ref = table_story(Figures(table), claim), str(receipt)
        else:
            summary = ", not a summary" * bool(receipt)
            raise InputError(claims.file, f"claim {quote(claim.id)} needs a `graph`, or a per-pair table{summary}")

        refs = {rows.GRAPH_REF: graph_ref, rows.RECEIPT_REF: receipt}
        for kind, name in (("inhibition", claim.inhibition), ("injection", claim.injection)):
            ref = receipt if table else None  # noising inhibits, and denoising injects
            if name:
                suffix = "".join(re.findall(r"\.\w{1,7}$", name))
                ref = self._put(f"interventions/{claim.id}.{kind}{suffix}", self._copy(claims.path(name)))
                if not self.files[ref].strip():
                    raise InputError(claims.path(name), f"is empty, so it records no {kind}")
            refs[f"causal_{kind}_delta_ref"] = ref
        if prompts and scope["pairs_public"]:
            refs["toy_prompt_ref"] = self._put(f"prompts/{scope['prompt_digest'][-12:]}.jsonl", prompts)
        elif claim.graph and self.public_prompt:
            refs["toy_prompt_ref"] = graph_ref
        else:
            withheld = {"prompt_withheld": True, "prompt_digest": scope["prompt_digest"] or None}
            refs["toy_prompt_ref"] = self._put(f"prompts/{claim.id}.json", dump(withheld).encode())
        if claim.limits:
            refs["faithfulness_limit_ref"] = self._put(f"limits/{claim.id}.txt", claim.limits.encode() + b"\n")
        record = frozen_claim(claims, claim, scope, table.doses if table else [])
        record["columns"] = [*table.labels, *table.values] if table else []
        self._rows.append(self._row(claim, story, refs, record))

    def _shareable(self, table: Table, claim: Claim, public: bool) -> Table:
        pairs = table.labels.get("pair_id", [])
        if claim.exclusions and pairs:
            excluded = {*claim.exclusions}
            if not (kept := [number for number, pair in enumerate(pairs) if pair not in excluded]):
                raise InputError(table.file, f"claim {quote(claim.id)} excludes every pair")
            table = table.select(kept)
        if public:
            return table
        return table._replace(labels={name: without_prose(name, cells) for name, cells in table.labels.items()})

    def _graph(self, path: str, claim: Claim) -> tuple[Story, str]:
        data = decompressed(self._read(path, limits.GRAPH_BYTES), path)
        graph = read_graph(data, path)
        claimed = claimed_features(graph, claim, path)
        ids = [node.id for node in graph.nodes]
        if not self.public_prompt:
            ids = opaque_ids(graph, claimed)
            data = anonymous_graph(graph, claimed, ids, claim.labels)
            self._private_prompts.update(graph_prompts(graph))
        return graph_story(graph, claim, claimed, ids, self.public_prompt), self._put(f"graphs/{claim.id}.json", data)

    def _row(self, claim: Claim, story: Story, refs: dict[str, str | None], record: Json) -> Json:
        summary = self._put(f"features/{claim.id}.json", dump(story.summary).encode())
        for feature, label in story.labels.items():
            self._catalog.setdefault(feature, {"feature_id": feature, "public_label": label, "summary_ref": summary})
        return {
            "replay_id": claim.id,
            "claim_level": claim.level or None,
            "claim": record,
            "sparse_feature_ids": list(story.labels),
            "graph_nodes": [{"node_id": name, "node_kind": kind} for name, kind in story.kinds.items()],
            "graph_edges": [{"source": s, "target": t, "weight": weight} for s, t, weight in story.edges],
            rows.SCORE: story.score,
            rows.BUDGET: [*story.kinds.values()].count(ERROR_NODE),
            rows.SUMMARY_REFS: [summary],
            **{field: refs.get(field) for field in rows.EVIDENCE_REFS},
            "target_ref": f"{ROWS_FILE}::{claim.id}",
            "transparency_claim": bool(refs[rows.RECEIPT_REF]),
            "faithfulness_claim": bool(claim.limits),
            "sufficiency_label": "as far as the cited evidence shows",
            "faithfulness_label": "within the stated limits" if claim.limits else "not claimed",
            "machine_readable_edges_present": True,
            **dict.fromkeys((*rows.FORBIDDEN_FLAGS, "body_in_receipt"), False),
        }

    def write(self) -> None:
        self.refuse_leaks()
        exports = dict.fromkeys(list(rows.EXPORT_FLAGS)[:2], False)
        documents = {
            ROWS_FILE: {"attribution_replays": self._rows},
            CATALOG_FILE: {"features": [entry | exports for entry in self._catalog.values()]},
            PROTOCOL_FILE: {
                "circuit_review_format": BUNDLE_FORMAT_VERSION,
                "selected_route_id": ROUTE,
                "selected_pattern_ids": [row["replay_id"] for row in self._rows],
                "target_refs": [ROWS_FILE],
                "body_import_status": IMPORT_STATUS,
                "body_import_verification": {"status": "pass", "body_in_receipt": False},
            },
            POLICY_FILE: {"authority_ceiling": dict.fromkeys(REQUIRED_AUTHORITY, True) | {"release_authorized": False}},
            SOURCES_FILE: {"modules": self._sources.modules, "body_text_in_receipt": False},
        }
        written = {name: (json.dumps(document, indent=2) + "\n").encode() for name, document in documents.items()}
        claim_ids = [row["replay_id"] for row in self._rows]
        write_bundle(self.files | self._sources.files | written, self.out, claim_ids, self._measured)


def _pair_prompts(data: bytes) -> list[str]:
    prompts = []
    for line in data.splitlines():
        with suppress(InputError):  # only `experiment` needs this file to be JSON Lines
            pair = parse_object(line, "")
            prompts += strings([pair.get("clean"), pair.get("corrupt")])
    return prompts
