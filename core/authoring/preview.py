"""Which token each position picks, for an author to look at before measuring."""

from collections.abc import Iterator
from typing import NamedTuple

from ..claims.claims_file import ClaimsFile
from ..claims.components import Position
from ..claims.metrics import measurable_metric
from ..claims.prompts import PromptSet
from ..models.loading import Model
from ..models.tokens import UnusablePairError
from ..protocols.registry import protocol_of
from .stating import about_claim, study_of


class PairTokens(NamedTuple):
    pair_id: str
    tokens: list[str]  # of the clean prompt
    answers: list[str]
    positions: dict[str, list[int]]  # the tokens that each one picks
    fault: str | None = None


def pair_tokens(
    claims: ClaimsFile, prompts: PromptSet, model: Model, every_pair: bool
) -> Iterator[PairTokens]:
    """Unless every pair is asked for: the first of each template and length, and all that cannot be used."""
    used: set[Position] = set()
    for claim in claims.claims:
        study = study_of(claims, claim, claims.scope)
        with about_claim(claims.file, claim):
            used |= protocol_of(claim).positions(study)
    tokeniser, metric = (
        model.tokeniser(claims.scope.prepend_bos),
        measurable_metric(claims.scope.metric),
    )
    shown = set()
    for pair in prompts.without(claims.exclusions):
        try:
            tokens = tokeniser.pair(pair, metric)
            picked = {
                str(at): list(tokens.indexes(at))
                for at in (*tokens.positions, *sorted(used, key=str))
            }
        except UnusablePairError as error:
            yield PairTokens(pair.id, [], [], {}, str(error))
            continue
        if every_pair or (tokens.template, len(tokens.clean)) not in shown:
            shown.add((tokens.template, len(tokens.clean)))
            clean, answers = (
                [tokeniser.text_of(token) for token in each]
                for each in (tokens.clean, tokens.answers)
            )
            yield PairTokens(pair.id, clean, answers, picked)
