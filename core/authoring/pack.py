"""Turns claims, and the files that they name, into the files of a bundle."""

import os
import re
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from .. import limits
from ..bundle.document import document_bytes
from ..bundle.folder import CLAIMS_FILE, Folder
from ..bundle.reader import Hollow, hollow_kind
from ..bundle.write import check_destination, write_bundle
from ..claims.claim import Claim, GraphClaim, Scope
from ..claims.claims_file import ClaimsFile, id_from_path, load_claims
from ..claims.prompts import PromptSet
from ..errors import InputError
from ..evidence.graphs.claimed import claimed_features
from ..evidence.graphs.compression import decompressed
from ..evidence.graphs.graph import Graph
from ..evidence.graphs.reader import read_graph
from ..evidence.interventions import publishable
from ..evidence.measurements import Measurements
from ..evidence.tables import read_evidence, table_bytes
from ..gates.planned_pairs import planned_counts
from ..gates.recompute import packed_graph_digest
from ..jsonio import Json, dump
from ..privacy import quote
from ..protocols.protocol import Study
from ..protocols.registry import grade_evidence, protocol_of
from ..protocols.route.summary import summary_runs
from ..storage import read_file, sha256
from .anonymise import anonymous_graph, graph_prompts, opaque_ids
from .labels import labels_kept, published, without_exclusions
from .leaks import refuse_beside_prompts, refuse_kept_prompts, refuse_private
from .sources import Sources
from .stating import MeasuredClaims, frozen, prompts_of, stated_scope, study_of

# Nothing in a file of an unknown form is known to be safe.
_WITHHELD = (
    "Withheld: the prompt is private, and the author's file is not in the documented form.\n"
    "Its digest is {digest}\n"
)


class Packer:
    def __init__(self, out: str, public_prompt: bool = False) -> None:
        self._out, self._public_prompt = out, public_prompt
        self._files: dict[str, bytes] = {}
        self._studies: dict[str, Study[Any]] = {}  # by id, in lower case
        self._sources = Sources()
        self._inputs: set[str] = set()
        # What enters the bundle in the author's own words, by the author's path.
        self._copied: dict[str, bytes] = {}
        self._labels: dict[str, set[str]] = {}  # likewise, by their table
        self._private_prompts: set[str] = set()
        self._is_measured = False

    def add_path(self, path: str) -> None:
        """A claims file, a folder that holds claims.toml, or a bare graph."""
        if os.path.isfile(os.path.join(path, "claims.toml")):
            path = os.path.join(path, "claims.toml")
        if path.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise InputError(
                path, "is a table; name it as `evidence` in a claims.toml, which `init` starts"
            )
        if path.lower().endswith(".toml"):
            self._add_claims(load_claims(path))
            return
        stem = id_from_path(path)
        name = stem if self._public_prompt and stem else f"graph-{len(self._studies) + 1}"
        claim = GraphClaim(id=name, graph=os.path.join(".", path))  # a leading ~ stays a name
        self._add_claims(ClaimsFile(os.path.basename(path), b"", Scope(), (claim,)))

    def add_measured(self, measured: MeasuredClaims) -> None:
        self._is_measured = True
        self._add_sources(measured.claims, measured.prompts)
        for study, table in measured.results:
            self._add_study(measured.claims, study, table, measured.prompts)
        setting = dump(measured.setting, 3).encode()
        if self._files.setdefault("experiment_manifest.json", setting) != setting:
            self._files[f"experiment_manifest.{measured.results[0][0].claim.id}.json"] = setting

    def rehearse(self, claims: ClaimsFile, prompts: PromptSet, studies: list[Study[Any]]) -> None:
        """Makes every refusal that packing these claims would, before a model is run. Nothing is written."""
        self._is_measured = True
        self._add_sources(claims, prompts)
        for study in studies:
            self._add_study(claims, study, None, prompts)
        self._refuse(self._all_files())

    def write(self) -> None:
        files = self._all_files()
        self._refuse(files)
        write_bundle(files, self._out, self._ids(), self._is_measured)

    def _ids(self) -> list[str]:
        return [study.claim.id for study in self._studies.values()]

    def _all_files(self) -> dict[str, bytes]:
        document = document_bytes(
            ((study.claim, study.record) for study in self._studies.values()), self._sources.files
        )
        return self._files | self._sources.files | {CLAIMS_FILE: document}

    def _refuse(self, files: dict[str, bytes]) -> None:
        labels = {
            name: " | ".join(sorted(texts)).encode("utf-8", "replace")
            for name, texts in self._labels.items()
        }
        published_words = self._copied | labels | {CLAIMS_FILE: files[CLAIMS_FILE]}
        refuse_private(published_words, self._private_prompts)
        replaced = check_destination(self._out, self._ids(), self._is_measured, files.keys())
        self._refuse_prompts_left_in_folder(replaced)
        replaced = {os.path.realpath(os.path.join(self._out, name)) for name in replaced}
        for path in self._inputs:
            if os.path.realpath(path) in replaced:
                raise InputError(
                    path,
                    "is an input, and packing into that folder would replace it; choose another --out",
                )

    def _refuse_prompts_left_in_folder(self, replaced: set[str]) -> None:
        if not replaced or not self._private_prompts:
            return
        kept = [
            os.path.join(self._out, name)
            for name, (size, *_) in sorted(Folder(self._out).files.items())
            if name not in replaced and size <= limits.DOCUMENT_BYTES
        ]
        if kept:
            refuse_kept_prompts(kept, self._private_prompts)

    def _read(self, path: str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
        self._inputs.add(path)
        return read_file(path, limit)

    def _put(self, path: str, data: bytes) -> str:
        self._files[path] = data
        return path

    def _add_sources(self, claims: ClaimsFile, prompts: PromptSet | None) -> None:
        if prompts:
            self._inputs.add(prompts.file)
            if claims.scope.pairs_public:
                refuse_beside_prompts(prompts.file, prompts.data, prompts.texts())
            else:
                self._private_prompts |= prompts.texts()
        if claims.data:
            self._inputs.add(claims.file)
            self._copied[claims.file] = self._sources.add_claims(claims, self._public_prompt)
        for name in claims.sources:
            self._copied[claims.path(name)] = self._read(claims.path(name))
            self._sources.add(name, self._copied[claims.path(name)])

    def _add_claims(self, claims: ClaimsFile) -> None:
        claims.require_claims()
        prompts = prompts_of(claims)
        scope = stated_scope(claims, prompts)
        self._add_sources(claims, prompts)
        for claim in claims.claims:
            path = claims.path(claim.evidence)
            evidence = read_evidence(self._read(path), path) if claim.evidence else None
            if isinstance(evidence, Measurements):
                evidence = without_exclusions(evidence, claim, prompts)
                study = study_of(claims, claim, scope, evidence)
                # So that a table that cannot be graded is refused by its own name.
                grade_evidence(evidence, path, study)
            elif claim.graph:
                study = study_of(claims, claim, scope)
            else:
                needs = f"claim {quote(claim.id)} needs a `graph`, or a per-pair table"
                run = f"{needs} as `evidence`. To measure it on a model, use `experiment run`"
                cause = run if evidence is None else f"{needs}, not a summary"
                raise InputError(claims.file, cause)
            self._add_study(claims, frozen(study), evidence, prompts)

    def _add_study(
        self,
        claims: ClaimsFile,
        study: Study[Any],
        evidence: Measurements | Json | None,
        prompts: PromptSet | None,
    ) -> None:
        if study.claim.id.lower() in self._studies:
            cause = f"another input also has a claim called {quote(study.claim.id)}"
            raise InputError(claims.file, cause)
        claim, files = protocol_of(study.claim).stored(study)
        self._files |= files
        record = study.record

        if prompts and claim.scope.pairs_public:
            claim = changed(claim, scope=changed(claim.scope, pairs=self._put_prompts(prompts)))
        if prompts:
            record = changed(record, planned_pairs=planned_counts(claim, prompts))

        path = ""
        if isinstance(evidence, Measurements):
            table = published(evidence, claim.scope, prompts)
            self._guard_labels(evidence, claim.scope)
            path = self._put(f"evidence/{claim.id}.csv", table_bytes(table))
            record = changed(record, columns=tuple(table.columns))
        elif evidence is not None:
            summary = summary_runs(evidence, claims.path(claim.evidence))
            path = self._put(f"evidence/{claim.id}.json", dump(summary).encode())

        claim = self._with_graph(claims, changed(claim, evidence=path))
        if claim.graph:
            digest = packed_graph_digest(sha256(self._files[claim.graph]), claim.labels)
            record = changed(record, packed_graph_digest=digest)
        self._studies[claim.id.lower()] = replace(study, claim=claim, record=record)

    def _put_prompts(self, prompts: PromptSet) -> str:
        suffix = os.path.splitext(prompts.file)[1].lower()
        if suffix not in (".csv", ".tsv", ".json"):
            suffix = ".jsonl"
        return self._put(f"prompts/{prompts.digest[-12:]}{suffix}", prompts.data)

    def _guard_labels(self, table: Measurements, scope: Scope) -> None:
        # Measured tables share one name, so each adds to what is there.
        texts = self._labels.setdefault(f"the labels of {table.file}", set())
        texts.update(condition.column for condition in table.values)
        for name in labels_kept(table, scope):
            texts.update([name], table.labels[name])

    def _with_graph(self, claims: ClaimsFile, claim: Claim) -> Claim:
        """The claim with its graph and its interventions in the bundle."""
        graph, stored = None, {}
        if claim.graph:
            path = claims.path(claim.graph)
            data = decompressed(self._read(path, limits.GRAPH_BYTES), path)
            graph = read_graph(data, path)
            claimed = claimed_features(graph, claim.labels, path)
            if self._public_prompt:
                refuse_beside_prompts(path, data, graph_prompts(graph))
            else:
                ids = opaque_ids(graph, claimed)
                data = anonymous_graph(graph, claimed, ids, claim.labels)
                self._private_prompts.update(graph_prompts(graph))
                labels = {ids[graph.index[node]]: text for node, text in claim.labels.items()}
                claim = changed(claim, labels=labels)
            stored["graph"] = self._put(f"graphs/{claim.id}.json", data)
        # With no graph, an intervention can only be about the pairs.
        is_public = self._public_prompt or (graph is None and claim.scope.pairs_public)
        for kind, name in (("inhibition", claim.inhibition), ("injection", claim.injection)):
            if name:
                data, suffix = self._intervention(claims.path(name), kind, graph, is_public)
                stored[kind] = self._put(f"interventions/{claim.id}.{kind}{suffix}", data)
        return changed(claim, **stored)

    def _intervention(
        self, path: str, kind: str, graph: Graph | None, is_public: bool
    ) -> tuple[bytes, str]:
        """What the bundle holds of it, and the suffix of its file there."""
        data = self._copied[path] = self._read(path)
        hollow = hollow_kind(data)
        if hollow is Hollow.LFS_POINTER:
            raise InputError(path, hollow.value)
        if not data.strip():
            raise InputError(path, f"is empty, so it records no {kind}")
        numbers_only = publishable(data, path, graph)  # it also refuses a damaged file
        if is_public:
            return data, "".join(re.findall(r"\.\w{1,7}$", path))
        if numbers_only:
            return numbers_only, ".json"
        return _WITHHELD.format(digest=sha256(data)).encode(), ".txt"
