"""Source modules for a packed bundle."""

import json
import os
import posixpath
import re
import tomllib

from ..errors import InputError
from ..gates.source import CLASSIFICATION
from ..jsonio import Json, decode
from ..privacy import needle_kind, redact
from ..storage import sha256
from .claims import Claims

_PLAIN_WORDS = {"graph", "graphs", "attribution", "inhibition", "injection", "json", "csv", "txt"}


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.modules: list[Json] = []

    def add(self, name: str, data: bytes, **remarks: str) -> None:
        name = posixpath.normpath(name.replace("\\", "/"))
        name = posixpath.basename(name) if name.startswith(("/", "../", "~")) else name
        while self.files.setdefault(f"source_modules/{name}", data) != data:
            name = f"{len(self.modules) + 1}/{name}"
        if any(module["module_id"] == name for module in self.modules):
            return
        digest = sha256(data).removeprefix("sha256:")
        self.modules.append(
            {
                "module_id": name,
                "target_ref": f"source_modules/{name}",
                "source_sha256": digest,
                "target_sha256": digest,
                "sha256_match": True,
                "required_anchors": _anchors(data),
                "classification": CLASSIFICATION,
                "material_class": "public_macro_pattern_body" if name.endswith(".toml") else "public_macro_tool_body",
                "body_copied": True,
                "body_in_receipt": False,
                "body_text_in_receipt": False,
                **remarks,
            }
        )

    def add_claims(self, claims: Claims, public_prompt: bool) -> bytes:
        """Copy the claims file, less the paths in it that could give away a prompt or a home folder."""
        named = [
            name for each in claims.claims for name in (each.graph, each.evidence, each.inhibition, each.injection)
        ]
        named += [claims.scope.model, claims.scope.pairs, *claims.sources]
        swaps = {name: os.path.basename(os.path.normpath(name)) for name in named if needle_kind(name)}
        for claim in (each for each in claims.claims if each.graph and not public_prompt):
            plain = _PLAIN_WORDS.union(re.findall(r"[^\W\d_]+", claim.id.lower()))
            for key in ("graph", "inhibition", "injection", "evidence"):
                if {*re.findall(r"[^\W\d_]{2,}", (name := getattr(claim, key)).lower())} - plain:
                    swaps[name] = f"(the name of this {key} file is withheld)"
        if not swaps:
            self.add(os.path.basename(claims.file), claims.data)
            return claims.data
        text = decode(claims.data, claims.file)
        for old, new in swaps.items():
            for spelling in (json.dumps(old, ensure_ascii=False), f"'{old}'"):
                text = text.replace(spelling, json.dumps(new, ensure_ascii=False))
        left = json.dumps(tomllib.loads(text))
        if any(json.dumps(old) in left for old in swaps):
            raise InputError(claims.file, "names a file in a way that `pack` cannot hide; write it as a plain string")
        self.add(os.path.basename(claims.file), text.encode(), changed="paths that could hold private text replaced")
        return text.encode()


def _anchors(data: bytes) -> list[str]:
    """The first definitions, or else the first lines."""
    head = data[: 1 << 16]
    found = re.findall(rb'(?m)^(?:def \w+|class \w+|id = "[ -~]+")', head) or re.findall(rb"[!-~][ -~]{7,59}", head)
    return [text for line in found[:3] if redact(text := line.decode()) == text]
