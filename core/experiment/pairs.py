"""The prompt pairs of an experiment."""

from typing import NamedTuple

from ..errors import InputError
from ..jsonio import parse_object
from ..passport.table import DISCOVERY, read_split, split_name
from ..privacy import quote
from ..records import column_name

_TEXTS = ("clean", "corrupt", "answer", "distractor")


class Pair(NamedTuple):
    clean: str
    corrupt: str
    answer: str
    distractor: str
    labels: dict[str, str]  # always with `pair_id` and `split`
    file: str
    line: int

    @property
    def id(self) -> str:
        return self.labels["pair_id"]

    @property
    def split(self) -> str:
        return self.labels["split"]

    def fault(self, cause: str) -> InputError:
        return InputError(self.file, f"pair {quote(self.id)}: {cause}", self.line)


def read_pairs(data: bytes, file: str) -> list[Pair]:
    pairs = [_pair(line, file, number) for number, line in enumerate(data.split(b"\n"), 1) if line.strip()]
    if not pairs:
        raise InputError(file, "holds no pair")
    by_id: dict[str, Pair] = {}
    by_prompt: dict[str, Pair] = {}
    for pair in pairs:
        if (other := by_id.setdefault(pair.id, pair)) is not pair:
            raise pair.fault(f"the id is also on line {other.line}")
        if differing := pair.labels.keys() ^ pairs[0].labels.keys():
            raise pair.fault(f"it and the first pair must both have {quote(min(differing))}, or neither")
        for prompt in (pair.clean, pair.corrupt):
            if (other := by_prompt.setdefault(prompt.strip(), pair)).split != pair.split:
                raise pair.fault(f"one of its prompts is in both splits; it is also on line {other.line}")
    return pairs


def planned_splits(data: bytes) -> dict[str, str]:
    """Each pair's split, if the prompt file is one that names its pairs."""
    try:
        pairs = read_pairs(data, "")
    except InputError:
        return {}
    return {pair.id: pair.split for pair in pairs if pair.id != _unnamed(pair.line)}


def _unnamed(line: int) -> str:
    return f"line-{line}"


def _pair(line: bytes, file: str, number: int) -> Pair:
    record = {column_name(key): value for key, value in parse_object(line, file, number).items()}
    texts = [record.pop(key, None) for key in _TEXTS]
    for key, text in zip(_TEXTS, texts, strict=True):
        if not isinstance(text, str) or not text:
            raise InputError(file, f"the pair has no text under `{key}`", number)
    labels = {"pair_id": _unnamed(number), "split": DISCOVERY}
    for key, value in record.items():
        if isinstance(value, str | int | float) and str(value).strip() and key and not split_name(key)[1]:
            labels[key] = str(value).strip()
    if (split := read_split(labels["split"])) is None:
        raise InputError(file, "`split` is neither discovery nor holdout", number)
    return Pair(texts[0], texts[1], texts[2], texts[3], labels | {"split": split}, file, number)
