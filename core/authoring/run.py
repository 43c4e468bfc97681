"""Freezes claims, and measures them on a model."""

import os
from dataclasses import replace
from typing import Any

import msgspec

from ..claims.claims_file import ClaimsFile
from ..claims.metrics import measurable_metric
from ..claims.prompts import PromptSet
from ..jsonio import Json
from ..models.loading import Model, StoredModel
from ..models.resuming import SavedWork, versions
from ..models.runs import Progress
from ..models.source import ModelSource
from ..models.transcoders import Transcoders
from ..protocols.protocol import Study
from .experiment import Experiment
from .stating import MeasuredClaims, frozen, model_folder


def model_of(claims: ClaimsFile, device: str) -> Model:
    folder = model_folder(claims)
    return StoredModel(
        ModelSource(folder or claims.scope.model, claims.scope.revision, folder is not None), device
    )


def transcoders_of(claims: ClaimsFile, model: Model, progress: Progress) -> Transcoders | None:
    name, revision = claims.scope.transcoders, claims.scope.transcoders_revision
    if not name:
        return None
    is_folder = os.path.isdir(claims.path(name))
    source = ModelSource(
        claims.path(name) if is_folder else name, revision, is_folder, "transcoders"
    )
    return Transcoders(source, model, progress)


def measure_claims(
    claims: ClaimsFile,
    prompts: PromptSet,
    studies: list[Study[Any]],
    model: Model,
    progress: Progress,
    exclude_unusable: bool = False,
    saved: SavedWork | None = None,
) -> MeasuredClaims:
    transcoders = transcoders_of(claims, model, progress)
    experiment = Experiment(model, prompts, studies, claims.file, exclude_unusable, transcoders)
    experiment.refuse_disguised_repeats()
    results = experiment.measure(progress, saved)
    revisions = {
        # A loaded model may not know its commit. The stated one then stands, for a replay to test.
        "revision": model.revision() or claims.scope.revision,
        "transcoders_revision": transcoders.revision if transcoders else "",
    }
    finished = []
    for study, table in results:
        claim = msgspec.structs.replace(
            study.claim, scope=msgspec.structs.replace(study.claim.scope, **revisions)
        )
        record = msgspec.structs.replace(
            study.record, measured=True, frozen_beforehand=bool(claim.frozen)
        )
        finished.append((frozen(replace(study, claim=claim, record=record)), table))
    return MeasuredClaims(
        claims, prompts, finished, _setting(model, [study for study, _ in finished])
    )


def _setting(model: Model, studies: list[Study[Any]]) -> Json:
    scope, config = studies[0].claim.scope, model.config
    head_width = getattr(config, "head_dim", None) or config.hidden_size // model.shape.heads
    return {
        "format_version": 2,
        **{
            key: getattr(scope, key)
            for key in ("model", "revision", "prompt_digest", "prepend_bos")
        },
        "tokenizer": {"class": type(model.tokenizer).__name__, "vocabulary": len(model.tokenizer)},
        "metric": f"{measurable_metric(scope.metric)}, at the last token",
        "hooks": {
            study.claim.id: {
                role: list(map(str, group)) for role, group in study.circuit.groups.items()
            }
            for study in studies
        },
        "tensor_shapes": {
            "q, k, v, z": ["tokens", model.shape.heads, head_width],
            "resid, mlp_in, mlp_out": ["tokens", config.hidden_size],
        },
        "dtype": "float32",
        "device": model.network.device.type,
        "seed": 0,  # of the bootstrap, the shuffles and the controls' pairs
        "versions": versions(),
    }
