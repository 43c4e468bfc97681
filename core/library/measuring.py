"""Running a model. PyTorch is imported only once all that can be refused without it has been."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from ..authoring.from_python import audit_claim, claims_of, prompts_from
from ..authoring.pack import Packer
from ..authoring.stating import MeasuredClaims, prompts_of, studies_to_measure
from ..claims.claim import Claim, Direction
from ..claims.claims_file import ClaimsFile, load_claims
from ..claims.components import Position
from ..claims.prompts import PromptSet
from ..errors import InputError
from ..evidence.measurements import Measurements
from ..evidence.sweep import Sweep
from ..models.runs import Progress
from ..models.source import require_model_extra, start_pytorch
from ..protocols.registry import grade_evidence
from .checking import Path, optional_path_text, path_text
from .grading import ShownPassport
lazy from ..authoring.preview import PairTokens, pair_tokens
lazy from ..authoring.run import measure_claims, model_of
lazy from ..authoring.sweep import SweepOptions, sweep_claims
lazy from ..models.loading import LoadedModel, Model
lazy from ..models.resuming import saved_work


def quietly(stage: str, share: float) -> None:
    """Shows no progress."""


@dataclass(frozen=True, repr=False)
class Measured:
    """One claim with its measurements. `pack` makes a bundle of it."""

    run: MeasuredClaims

    @property
    def claim(self) -> Claim:
        claim: Claim = self.run.results[0][0].claim
        return claim

    @property
    def measurements(self) -> Measurements:
        return self.run.results[0][1]

    @property
    def prompts(self) -> PromptSet:
        return self.run.prompts

    @cached_property
    def passport(self) -> ShownPassport:
        study, table = self.run.results[0]
        return ShownPassport.of(grade_evidence(table, table.file, study))

    def __repr__(self) -> str:
        return f"<Measured {self.claim.id}, {self.passport.level}: {self.passport.sentence}>"

    def _repr_html_(self) -> str:
        return self.passport._repr_html_()


def measure(
    claim: Claim | Mapping[str, Any],
    prompts: Any,
    model: Any,
    *,
    tokenizer: Any = None,
    device: str = "auto",
    exclude_unusable: bool = False,
    progress: Progress = quietly,
    **scope: Any,
) -> Measured:
    """Measure a claim on some prompts. Nothing is written, and a model that is already loaded is left as it was.

    `claim` has the keys of a [[claim]] table, and `scope` those of [scope].
    """
    return _measure(
        claim, prompts, model, scope, _Run(tokenizer, device, exclude_unusable, progress), None
    )


def audit(
    circuit: Path,
    model: Any,
    pairs: Any,
    *,
    baseline: str | None = None,
    top: int | None = None,
    wording: str | None = None,
    limits: str | None = None,
    out: Path | None = None,
    resume: bool = False,
    tokenizer: Any = None,
    device: str = "auto",
    exclude_unusable: bool = False,
    progress: Progress = quietly,
    **scope: Any,
) -> Measured:
    """Test the claim that a circuit file carries the task that some prompts pose. With `out`, also pack a bundle."""
    claim, grain = audit_claim(
        path_text(circuit, "circuit"), top, baseline=baseline, wording=wording, limits=limits
    )
    # The makers of these files prepend the beginning-of-text token.
    scope = {
        "behaviour": "giving each prompt's answer",
        "grain": grain,
        "prepend_bos": True,
    } | scope
    run = _Run(tokenizer, device, exclude_unusable, progress, resume)
    return _measure(claim, pairs, model, scope, run, optional_path_text(out, "out"))


def run_claims(
    path: str, out: str, device: str, exclude_unusable: bool, progress: Progress
) -> None:
    """Measure every claim of a claims file, and pack them."""
    claims, prompts = _experiment_files(path)
    _Run(None, device, exclude_unusable, progress, resume=True).measure(claims, prompts, None, out)


def sweep(
    path: str,
    position: Position,
    direction: Direction,
    every_position: bool,
    exclude_unusable: bool,
    device: str,
    progress: Progress,
) -> Sweep:
    claims, prompts = _experiment_files(path)
    model = _stored_model(claims, device)
    return sweep_claims(
        claims,
        prompts,
        model,
        SweepOptions(position, direction, every_position, exclude_unusable),
        progress,
    )


def preview_tokens(path: str, every_pair: bool) -> list[PairTokens]:
    claims, prompts = _experiment_files(path)
    model = _stored_model(claims, "cpu")
    return list(pair_tokens(claims, prompts, model, every_pair))


def _experiment_files(path: str) -> tuple[ClaimsFile, PromptSet]:
    require_model_extra()
    claims = load_claims(path)
    prompts = prompts_of(claims)
    if prompts is None or not claims.scope.model:
        raise InputError(path, "an experiment needs `model` and `pairs` under [scope]")
    return claims, prompts


def _stored_model(claims: ClaimsFile, device: str) -> Model:
    start_pytorch()
    return model_of(claims, device)


def _measure(
    claim: Claim | Mapping[str, Any],
    prompts: Any,
    model: Any,
    scope: dict[str, Any],
    run: _Run,
    out: str | None,
) -> Measured:
    require_model_extra()
    loaded = None
    if isinstance(model, str | os.PathLike):
        scope = scope | {"model": os.fspath(model)}
    else:
        loaded = LoadedModel(model, run.tokenizer)
        scope = scope | {"model": loaded.name, "model_source": "memory"}
    claims = claims_of(claim, scope)
    claims = claims._replace(scope=msgspec.structs.replace(claims.scope, pairs=""))
    pairs = prompts_from(prompts, claims.scope)
    return Measured(run.measure(claims, pairs, loaded, out))


@dataclass(frozen=True)
class _Run:
    tokenizer: Any
    device: str
    exclude_unusable: bool
    progress: Progress
    resume: bool = False

    def measure(
        self, claims: ClaimsFile, prompts: PromptSet, model: Model | None, out: str | None
    ) -> MeasuredClaims:
        studies = studies_to_measure(claims, prompts)
        if out is not None:
            Packer(out).rehearse(claims, prompts, studies)
        can_resume = self.resume and model is None  # one in memory may have been changed since
        model = model or _stored_model(claims, self.device)
        task = [study.claim for study in studies]
        with saved_work(model, task, self.progress) if can_resume else nullcontext() as saved:
            measured = measure_claims(
                claims, prompts, studies, model, self.progress, self.exclude_unusable, saved
            )
            if out is not None:
                packer = Packer(out)
                packer.add_measured(measured)
                packer.write()
        return measured
