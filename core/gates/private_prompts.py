"""Finds a copy of a prompt file that the claims keep private, by the digest that they state."""

from collections.abc import Iterator, Sequence

from .. import limits
from ..bundle.folder import CLAIMS_FILE, MANIFEST_FILE
from ..bundle.reader import Reader
from ..claims.prompt_files import digested_form, plain_text, stated_digest
from ..errors import InputError
from ..storage import sha256
from .judgement import JudgedRow
from .problem import Problem

_PROMPT_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt")


def private_prompt_problems(reader: Reader, rows: Sequence[JudgedRow]) -> Iterator[Problem]:
    scopes = [row.study.claim.scope for row in rows if row.study]
    private = {stated_digest(scope) for scope in scopes if not scope.pairs_public} - {None}
    if not private:
        return
    known = {CLAIMS_FILE, MANIFEST_FILE, *(path for row in rows for path in row.cited)}
    for path in sorted(reader.digests.keys() - known):
        if reader.digests[path] in private or _prompt_digest(reader, path) in private:
            yield Problem("PRIVATE_PROMPTS_INCLUDED", "the file holds the private prompts", path)


def _prompt_digest(reader: Reader, path: str) -> str | None:
    """It differs from the file's own where an editor has added a mark or changed the line ends."""
    if not path.lower().endswith(_PROMPT_SUFFIXES):
        return None
    try:
        return sha256(digested_form(plain_text(reader.read(path, limits.DOCUMENT_BYTES), path)))
    except InputError:  # too large to be a prompt file, or not text
        return None
