"""Which claims of a bundle a replay measures, on which model and prompts. Deciding that needs no PyTorch."""

import os
from typing import Any, NamedTuple

from ..claims.claim import Scope
from ..claims.levels import EvidenceState
from ..claims.metrics import measurable_metric
from ..claims.prompt_files import load_prompts, read_prompts
from ..claims.prompts import PAIR_ID, PromptSet
from ..errors import InputError, ReviewError
from ..evidence.measurements import Measurements
from ..evidence.tables import read_evidence
from ..models.source import ModelSource
from ..privacy import quote, redact
from ..protocols.protocol import Study
from ..storage import is_inside
from ..wording import suggestion
from .check import Inspection
from .result import Status


class CopyNeededError(ReviewError):
    """The replay needs the reviewer's own copy of something. Each interface asks for it in its own way."""

    def __init__(self, request: str, option: str) -> None:
        super().__init__(request, option)
        self.request, self.option = request, option

    def __str__(self) -> str:
        return f"{self.request} with --{self.option}"


class ReplayModel(NamedTuple):
    source: ModelSource
    digest: str | None  # recorded for a model folder
    is_unconfirmed: bool  # the reviewer has named a model, and nothing shows that it is the claim's
    transcoders: ModelSource | None = None


class Recorded(NamedTuple):
    row: int
    name: str
    study: Study[Any]
    table: Measurements
    prompts: PromptSet
    model: ReplayModel


class ReplayPlan(NamedTuple):
    inspection: Inspection
    claims: list[Recorded]

    @property
    def models(self) -> list[ModelSource]:
        """With their transcoders."""
        named = (
            each for claim in self.claims for each in (claim.model.source, claim.model.transcoders)
        )
        return list(dict.fromkeys(filter(None, named)))


def rows_named(inspection: Inspection, path: str, claim_id: str | None) -> list[int]:
    """The rows to replay: the one with this id, or every one that has a table."""
    review = inspection.review
    if review.status is Status.ERROR:
        raise InputError(path, review.findings[0].brief)
    wanted = {
        number: row for number, row in enumerate(review.rows) if claim_id in (None, row.replay_id)
    }
    for row in wanted.values():
        if row.evidence is EvidenceState.INVALID:
            raise InputError(path, f"the evidence of {row.replay_id} is invalid; --check says why")
    numbers = [number for number, row in wanted.items() if row.has_table]
    if not numbers:
        hint = "" if wanted else suggestion(claim_id or "", (row.replay_id for row in review.rows))
        raise InputError(
            path, f"has no {'such row' if claim_id else 'row'} with a table to replay{hint}"
        )
    return numbers


def plan_replay(
    inspection: Inspection,
    rows: list[int],
    pairs_file: str | None,
    model: str | None,
    transcoders: str | None = None,
) -> ReplayPlan:
    """`pairs_file`, `model` and `transcoders` are the reviewer's own, in place of the bundle's."""
    claims: list[Recorded] = []
    for number in rows:
        name, study = (
            inspection.review.rows[number].replay_id,
            inspection.judgement.rows[number].study,
        )
        refusal = f"claim {quote(name)} cannot be replayed"
        try:
            if study is None or not inspection.review.rows[number].has_table:
                raise ReviewError("it has no table, or its claim is not as `pack` writes it")
            scope = study.claim.scope
            table = read_evidence(inspection.read_again(study.claim.evidence), study.claim.evidence)
            assert isinstance(table, Measurements)
            if PAIR_ID not in table.labels or not (model or scope.model) or not scope.prompt_digest:
                raise ReviewError("that needs a table with `pair_id`, a model and a prompt digest")
            measurable_metric(scope.metric)
            same_scope = (each.prompts for each in claims if each.study.claim.scope == scope)
            prompts = next(same_scope, None) or _prompts(inspection, scope, pairs_file)
            source = _model(inspection, scope, model)
            if scope.transcoders:
                source = _with_transcoders(source, inspection, scope, transcoders)
            claims.append(Recorded(number, name, study, table, prompts, source))
        except CopyNeededError as error:
            raise CopyNeededError(f"{refusal}: {error.request}", error.option) from None
        except ReviewError as error:
            raise ReviewError(f"{refusal}: {error}") from None
    return ReplayPlan(inspection, claims)


def _prompts(inspection: Inspection, scope: Scope, pairs_file: str | None) -> PromptSet:
    if pairs_file:
        return load_prompts(pairs_file, scope)
    if scope.pairs_public and scope.pairs:
        return read_prompts(inspection.read_again(scope.pairs), redact(scope.pairs), scope)
    raise CopyNeededError(
        "its prompts are not in the bundle; ask the author, and name them", "pairs"
    )


def _model(inspection: Inspection, scope: Scope, own: str | None) -> ReplayModel:
    digest = scope.revision if scope.revision.startswith("sha256:") else None
    is_folder = scope.model_source == "folder" or digest is not None
    if own and (own != scope.model or is_folder or os.path.isdir(own)):
        return ReplayModel(
            ModelSource(own, "", os.path.isdir(own)), digest, is_unconfirmed=digest is None
        )
    if not is_folder:
        return ReplayModel(ModelSource(scope.model, scope.revision), None, is_unconfirmed=False)
    folder = _folder_near(inspection, scope.model)
    if folder is None:
        raise CopyNeededError(
            f"it was measured on a model folder, {quote(scope.model)}; name your copy", "model"
        )
    return ReplayModel(
        ModelSource(folder, scope.revision, is_folder=True), digest, is_unconfirmed=False
    )


def _with_transcoders(
    model: ReplayModel, inspection: Inspection, scope: Scope, own: str | None
) -> ReplayModel:
    revision = scope.transcoders_revision
    is_folder = revision.startswith("sha256:")
    if own and not is_folder:  # there is no digest to hold them to
        source = ModelSource(own, "", os.path.isdir(own), "transcoders")
        return model._replace(transcoders=source, is_unconfirmed=True)
    name = (own or _folder_near(inspection, scope.transcoders)) if is_folder else scope.transcoders
    if name is None:
        raise CopyNeededError(
            f"its transcoders were a folder, {quote(scope.transcoders)}; name your copy",
            "transcoders",
        )
    return model._replace(transcoders=ModelSource(name, revision, is_folder, "transcoders"))


def _folder_near(inspection: Inspection, name: str) -> str | None:
    """Here, or beside the bundle. What a bundle holds is never loaded."""
    assert inspection.folder
    root = inspection.folder.root
    folder = next(filter(os.path.isdir, (name, os.path.join(os.path.dirname(root), name))), None)
    return None if folder is None or is_inside(folder, root) else folder
