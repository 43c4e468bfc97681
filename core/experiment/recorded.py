"""What a bundle says was measured, and on which model. Reading it needs no PyTorch."""

import os
import sys
from importlib.util import find_spec
from typing import NamedTuple

import msgspec

from ..bundle.rows import RECEIPT_REF, Row, given
from ..check import Inspection
from ..errors import InputError, ReviewError
from ..gates.evidence import cited_path
from ..pack.claims import Route, read_prompts
from ..passport.table import Table, read_evidence
from ..passport.types import claim_scope
from ..privacy import quote, redact
from ..storage import is_inside, sha256
from .pairs import Pair, read_pairs


class ModelSource(NamedTuple):
    name: str
    revision: str = ""
    is_folder: bool = False

    def __str__(self) -> str:
        if self.is_folder:
            return f"the model in the folder {self.name}"
        return f"{redact(self.name)} from the Hugging Face hub, revision {redact(self.revision) or 'main'}"


class Setup(NamedTuple):
    model: ModelSource
    prepend_bos: bool
    prompt_digest: str
    model_digest: str | None  # recorded for a model folder
    is_unconfirmed: bool  # the reviewer has named a model, and nothing shows that it is the claim's


class Recorded(NamedTuple):
    row: Row
    setup: Setup
    route: Route
    table: Table
    pairs: list[Pair]


def require_model_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        installer = f"{sys.executable} -m pip"
        raise ReviewError(f"this needs PyTorch and transformers: in the checkout, run {installer} install '.[model]'")


def recorded_claim(inspection: Inspection, number: int, pairs_file: str | None, model: str | None) -> Recorded:
    """`pairs_file` and `model` are the reviewer's own, in place of the bundle's."""
    bundle = inspection.bundle
    if not bundle or not inspection.review.rows[number].passport:
        raise ReviewError("this row has no evidence table to replay")
    row = bundle.rows[number]
    name, path = f"claim {quote(row.replay_id)}", cited_path(bundle, row, RECEIPT_REF) or ""
    scope, table = claim_scope(row.claim), read_evidence(inspection.read_again(path), path)
    stated, digest = given(scope.get("model")), given(scope.get("prompt_digest"))
    if not isinstance(table, Table) or "pair_id" not in table.labels or not (model or stated) or not digest:
        raise ReviewError(f"{name} cannot be replayed: that needs a table with `pair_id`, a model and a prompt digest")
    try:
        route = msgspec.convert(row.claim, Route)
    except msgspec.ValidationError:
        raise ReviewError(f"{name} cannot be replayed: its components are not as `pack` writes them") from None
    route.doses = table.doses

    source = ModelSource(stated or "", given(scope.get("revision")) or "", scope.get("model_source") == "folder")
    model_digest = source.revision if source.revision.startswith("sha256:") else None
    is_other = model is not None and (model != stated or source.is_folder or os.path.isdir(model))
    if model and is_other:
        source = ModelSource(model, "", os.path.isdir(model))
    elif source.is_folder:
        places = (source.name, os.path.join(os.path.dirname(bundle.folder.root), source.name))
        if not (folder := next(filter(os.path.isdir, places), None)) or is_inside(folder, bundle.folder.root):
            raise ReviewError(f"{name} was measured on a model folder, {quote(stated)}; name your copy with --model")
        source = source._replace(name=folder)

    if pairs_file:
        prompts = read_prompts(pairs_file, digest)
    elif scope.get("pairs_public") is True and (cited := cited_path(bundle, row, "toy_prompt_ref")):
        pairs_file, prompts = redact(cited), inspection.read_again(cited)
        if sha256(prompts) != digest:
            raise InputError(pairs_file, "does not match the claim's prompt digest")
    else:
        raise ReviewError(f"the prompts of {name} are not in the bundle; ask the author, and name them with --pairs")
    setup = Setup(source, scope.get("prepend_bos") is True, digest, model_digest, is_other and not model_digest)
    return Recorded(row, setup, route, table, read_pairs(prompts, pairs_file))
