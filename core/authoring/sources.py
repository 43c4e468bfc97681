"""The source files of a packed bundle."""

import json
import os
import posixpath
import re
import tomllib

from ..claims.claims_file import ClaimsFile
from ..errors import InputError
from ..jsonio import decode
from .stating import is_private_path

_PLAIN_WORDS = {"graph", "graphs", "attribution", "inhibition", "injection", "json", "csv", "txt"}


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, name: str, data: bytes) -> None:
        name = posixpath.normpath(name.replace("\\", "/"))
        name = posixpath.basename(name) if name.startswith(("/", "../", "~")) else name
        while self.files.setdefault(f"source_modules/{name}", data) != data:
            name = f"{len(self.files) + 1}/{name}"

    def add_claims(self, claims: ClaimsFile, public_prompt: bool) -> bytes:
        """Copy the claims file, less the paths in it that could give away a prompt or a home folder."""
        swaps = _swaps(claims, public_prompt)
        data = claims.data
        if swaps:
            text = decode(data, claims.file)
            for old, new in swaps.items():
                for spelling in (json.dumps(old, ensure_ascii=False), f"'{old}'"):
                    text = text.replace(spelling, json.dumps(new, ensure_ascii=False))
            left = json.dumps(tomllib.loads(text))
            if any(json.dumps(old) in left for old in swaps):
                raise InputError(
                    claims.file,
                    "names a file in a way that `pack` cannot hide; write it as a plain string",
                )
            data = text.encode()
        self.add(os.path.basename(claims.file), data)
        return data


def _swaps(claims: ClaimsFile, public_prompt: bool) -> dict[str, str]:
    named = [claims.scope.model, claims.scope.transcoders, claims.scope.pairs, *claims.sources]
    named += [path for claim in claims.claims for path in claim.files().values()]
    swaps = {
        name: os.path.basename(os.path.normpath(name)) for name in named if is_private_path(name)
    }
    for claim in claims.claims:
        if public_prompt or not claim.graph:
            continue
        plain = _PLAIN_WORDS.union(re.findall(r"[^\W\d_]+", claim.id.lower()))
        for key, name in claim.files().items():
            if set(re.findall(r"[^\W\d_]{2,}", name.lower())) - plain:
                swaps[name] = f"(the name of this {key} file is withheld)"
    return swaps
