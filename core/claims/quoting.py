"""How a message repeats what stands where a name or a number should."""

import re

from ..privacy import quote

# Four words with letters in them. A hook's index, as in `[:, :, 6]`, has none.
_SENTENCE = re.compile(r"(?:[^\W\d_]\S*+\s++[\W\d_]*+){3}[^\W\d_]")


def is_sentence(value: object) -> bool:
    """A sentence in such a place is most likely a prompt, from a wrong file or a wrong column."""
    return isinstance(value, str) and _SENTENCE.search(value[:200]) is not None


def quote_name(value: object) -> str:
    return "a text of several words" if is_sentence(value) else quote(value)
