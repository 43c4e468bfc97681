"""From a pair's text to its tokens, and from a position's name to its index."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..claims.components import Position
from ..claims.metrics import Metric
from ..claims.prompts import TEMPLATE, Pair, Prompt, Token
from ..errors import ReviewError
from ..privacy import quote

END, CHANGED, ALL = "end", "changed", "all"


class UnusablePairError(ReviewError):
    """The message says why, without the prompt's text."""


class TokenPair(NamedTuple):
    number: int
    clean: tuple[int, ...]
    corrupt: tuple[int, ...]
    answers: tuple[int, ...]
    distractors: tuple[int, ...]
    positions: Mapping[str, int]  # these count a prepended token, as the prompts above hold it
    template: str

    def indexes(self, position: Position | None) -> Sequence[int]:
        length = len(self.clean)
        if position is None or position == ALL:
            return range(length)
        if position == CHANGED:
            return [at for at in range(length) if self.clean[at] != self.corrupt[at]]
        index = (
            position + length * (position < 0)
            if isinstance(position, int)
            else self._named(position)
        )
        if not 0 <= index < length:
            raise UnusablePairError(f"position {position} is outside its {length} tokens")
        return [index]

    def _named(self, position: str) -> int:
        last = len(self.clean) - 1
        if self.positions.get(END, last) != last and re.fullmatch(rf"{END}\s*([+-]\d+)?", position):
            raise UnusablePairError(f"its position `{END}` is not its last token; rename it")
        known = {END: last, **self.positions}
        if position in known:
            return known[position]
        offset = re.fullmatch(r"(.*?)\s*([+-][0-9]{1,6})", position)
        if offset and offset[1] in known:
            return known[offset[1]] + int(offset[2])
        names = ", ".join(map(quote, known))
        raise UnusablePairError(f"it has no position called {quote(position)}, only {names}")


class Tokeniser:
    def __init__(
        self, tokenizer: Any, vocabulary_size: int, longest: int, prepend_bos: bool
    ) -> None:
        self._tokenizer, self._vocabulary_size, self._longest = tokenizer, vocabulary_size, longest
        self._bos = tokenizer.bos_token_id if prepend_bos else None
        if prepend_bos and self._bos is None:
            raise ReviewError("the model has no beginning-of-text token to prepend")
        self._answer_after = lru_cache(maxsize=1 << 16)(self._following_token)

    def text_of(self, token: int) -> str:
        return self._text([token])

    def _text(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def pair(self, pair: Pair, metric: Metric) -> TokenPair:
        if pair.corrupt is None:
            raise UnusablePairError("it has no `corrupt` prompt")
        if metric.needs_answer and not pair.answers:
            raise UnusablePairError(f"it has no `answer`, which the {metric} needs")
        if metric.needs_distractor and not pair.distractors:
            raise UnusablePairError(f"it has no `distractor`, which the {metric} needs")
        clean, corrupt = self._encode(pair.clean), self._encode(pair.corrupt)
        if len(clean) != len(corrupt):
            raise UnusablePairError(
                f"its prompts differ in token length: {len(clean)} and {len(corrupt)}"
            )
        if clean == corrupt:
            raise UnusablePairError("its two prompts are the same tokens")
        answers = self._answers("answer", pair.answers if metric.needs_answer else (), pair.clean)
        distractors = self._answers(
            "distractor", pair.distractors if metric.needs_distractor else (), pair.clean
        )
        if set(answers) & set(distractors):
            raise UnusablePairError("its answer and distractor are the same token")
        start = () if self._bos is None or clean[0] == self._bos else (self._bos,)
        if len(start + clean) > self._longest:
            raise UnusablePairError(f"it is longer than the model's {self._longest} positions")
        if max(*start, *clean, *corrupt, *answers, *distractors) >= self._vocabulary_size:
            raise UnusablePairError("it has a token that the model does not have")
        positions = {
            name: len(start) + self._index(name, at, pair, len(clean))
            for name, at in pair.positions.items()
        }
        template = pair.labels.get(TEMPLATE, "")
        return TokenPair(
            pair.number, start + clean, start + corrupt, answers, distractors, positions, template
        )

    def spaced_answer(self, pair: Pair) -> int | None:
        """The token that the answer would be with a space before it, where it was written without one."""
        answer = pair.answers[0] if pair.answers else None
        if not isinstance(answer, str) or answer[0].isspace():
            return None
        try:
            return self._answers("answer", (" " + answer,), pair.clean)[0]
        except UnusablePairError:
            return None

    def _encode(self, prompt: Prompt) -> tuple[int, ...]:
        if isinstance(prompt, tuple):
            return prompt
        return tuple(self._tokenizer.encode(prompt, add_special_tokens=False))

    def _answers(self, role: str, answers: Sequence[Token], prompt: Prompt) -> tuple[int, ...]:
        text = prompt if isinstance(prompt, str) else self._text(prompt)
        # Tokenizers never merge across words, so the last one is context enough, and many prompts share it.
        last_word = re.findall(r"\s?\S*\s*\Z", text[-200:])[0]
        tokens = (
            each if isinstance(each, int) else self._answer_after(role, last_word, each)
            for each in answers
        )
        return tuple(dict.fromkeys(tokens))

    def _following_token(self, role: str, context: str, answer: str) -> int:
        before, whole = self._encode(context), self._encode(context + answer)
        added = whole[len(before) :] if whole[: len(before)] == before else ()
        if context.endswith(" ") and (answer[0].isspace() or not added):
            raise UnusablePairError(
                f"its prompt ends in a space; the space belongs at the start of the {role}"
            )
        if not added:  # the two merge when they are written together, as "16" and "00" do
            piece = self._tokenizer.convert_tokens_to_ids(answer)
            is_piece = piece is not None and self._tokenizer.convert_ids_to_tokens(piece) == answer
            added = (piece,) if is_piece else self._encode(answer)
            if not is_piece and len(added) == 1 and not answer[0].isspace():
                raise UnusablePairError(f"its {role} is no token of its own after this prompt")
        if len(added) != 1:
            raise UnusablePairError(f"its {role} is {len(added)} tokens, and must be one token")
        if added[0] == self._tokenizer.unk_token_id and answer.strip() != self._tokenizer.unk_token:
            raise UnusablePairError(f"its {role} is not in the model's vocabulary")
        return added[0]

    def _index(self, name: str, place: int | str, pair: Pair, length: int) -> int:
        if isinstance(place, int):
            return place + length if place < 0 else place
        if not isinstance(pair.clean, str):
            raise UnusablePairError(
                f"position {quote(name)} is given as text, but the prompt is given as token ids"
            )
        end = _end_of_occurrence(name, place, pair.clean)
        spans = self._tokenizer(pair.clean, add_special_tokens=False, return_offsets_mapping=True)[
            "offset_mapping"
        ]
        return max(index for index, (start, _) in enumerate(spans) if start < end)


def _end_of_occurrence(name: str, place: str, prompt: str) -> int:
    """`Carol` is that word's only occurrence, and `Carol#2` its second. A position is its last token."""
    numbered = re.fullmatch(r"(.+)#([1-9][0-9]{0,5})", place, re.DOTALL)
    words = (numbered[1] if numbered else place).strip()
    edge_before = r"(?<![A-Za-z0-9])" if words[:1].isalnum() else ""
    edge_after = r"(?![A-Za-z0-9])" if words[-1:].isalnum() else ""
    ends = (
        [match.end() for match in re.finditer(edge_before + re.escape(words) + edge_after, prompt)]
        if words
        else []
    )
    if len(ends) > 1 and not numbered:
        raise UnusablePairError(
            f"the text of position {quote(name)} occurs {len(ends)} times; add #1 or #2 to it"
        )
    occurrence = int(numbered[2]) if numbered else 1
    if len(ends) < occurrence:
        raise UnusablePairError(f"the text of position {quote(name)} is not in its clean prompt")
    return ends[occurrence - 1]
