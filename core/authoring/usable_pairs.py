"""Tokenises the pairs of an experiment, and says at once which of them cannot be used."""

import json
import string
from collections.abc import Collection, Iterator, Sequence

from ..claims.components import Position
from ..claims.metrics import Metric
from ..claims.prompts import Pair, PromptSet
from ..errors import InputError
from ..models.tokens import Tokeniser, TokenPair, UnusablePairError
from ..wording import counted

_MOST_CAUSES = 10


class UsablePairs:
    def __init__(self, tokeniser: Tokeniser, prompts: PromptSet, metric: Metric) -> None:
        self.tokeniser, self._prompts, self._metric = tokeniser, prompts, metric
        self.tokens: dict[int, TokenPair] = {}  # by the pair's number
        self.faults: dict[int, str] = {}

    def admit(self, pairs: Sequence[Pair], positions: Collection[Position]) -> list[Pair]:
        """Returns those that cannot be used."""
        unusable = []
        for pair in pairs:
            try:
                if pair.number not in self.tokens:
                    self.tokens[pair.number] = self.tokeniser.pair(pair, self._metric)
                for position in positions:
                    self.tokens[pair.number].indexes(position)
            except UnusablePairError as error:
                self.faults.setdefault(pair.number, str(error))
                unusable.append(pair)
        return unusable

    def refusal(self, can_be_excluded: bool, ids_are_public: bool) -> InputError:
        pairs = [self._prompts.pairs[number - 1] for number in sorted(self.faults)]
        by_cause: dict[str, list[str]] = {}
        for pair in pairs:
            by_cause.setdefault(self.faults[pair.number], []).append(pair.id_in_messages)
        if not can_be_excluded:
            return InputError(
                self._prompts.file,
                f"no pair can be used. Pair {pairs[0].id_in_messages}: {next(iter(by_cause))}",
                pairs[0].line,
            )
        causes = [
            f"{', '.join(ids)}: {cause}." for cause, ids in list(by_cause.items())[:_MOST_CAUSES]
        ]
        # Exclusions are published as they are written.
        listed = json.dumps([pair.public_id(ids_are_public) for pair in pairs], ensure_ascii=False)
        advice = f"To leave them out on the record, pass --exclude-unusable or add under [scope]: exclusions = {listed}"
        return InputError(
            self._prompts.file,
            f"{counted(len(pairs), 'pair')} cannot be used. {' '.join(causes)} {advice}",
        )

    def spaced_answers(self) -> dict[int, int]:
        found = {
            number: self.tokeniser.spaced_answer(self._prompts.pairs[number - 1])
            for number in self.tokens
        }
        return {number: token for number, token in found.items() if token is not None}

    def position_remarks(
        self, pairs: Sequence[TokenPair], positions: Collection[Position]
    ) -> Iterator[str]:
        """An index counts tokens, so in prompts of several shapes it may pick quite different things."""
        templates: dict[tuple[str, int], list[TokenPair]] = {}
        for pair in pairs:
            templates.setdefault(
                (pair.template, 0 if pair.template else len(pair.clean)), []
            ).append(pair)
        for index in sorted(position for position in positions if isinstance(position, int)):
            kinds = {self._kind_of_token(members, index) for members in templates.values()}
            if len(kinds) > 1:
                yield (
                    f"Position {index} picks different kinds of token in different templates: "
                    f"{'; '.join(sorted(kinds))}. Name the position in each prompt instead."
                )

    def _kind_of_token(self, pairs: Sequence[TokenPair], index: int) -> str:
        if any(pair.clean[index] != pair.corrupt[index] for pair in pairs):
            return "a token that the corruption changes"
        tokens = {pair.clean[index] for pair in pairs}
        if len(tokens) > 1:
            return "a word that varies between prompts"
        return (
            "a fixed word"
            if self.tokeniser.text_of(tokens.pop()).strip(string.punctuation + " ")
            else "punctuation"
        )
