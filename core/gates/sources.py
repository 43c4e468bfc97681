"""The source gate, for a bundle in format 2: each source file is the one that was packed."""

from collections.abc import Iterator

from ..bundle.document import SOURCES_KEY
from ..bundle.folder import CLAIMS_FILE, OUTSIDE
from ..bundle.reader import Reader
from ..privacy import quote
from .judgement import Module
from .problem import Problem


def source_module(entry: object, reader: Reader) -> Module:
    """Call this once every file has been read."""
    fields = entry if isinstance(entry, dict) else {}
    stated = fields.get("path")
    stated = stated if isinstance(stated, str) else ""
    path = reader.folder.resolve(stated)
    digest = reader.digests.get(path or "")
    reasons = []
    if digest is None:
        reasons.append("target_ref_outside_bundle" if path == OUTSIDE else "target_ref_missing")
    elif digest != fields.get("digest"):
        reasons.append("target_sha256_mismatch")
    return Module(
        module_id=stated.removeprefix("source_modules/"),
        material_class="source",
        path=path if digest else None,
        digest=digest,
        anchors={},
        reasons=reasons,
    )


def source_problems(modules: list[Module]) -> Iterator[Problem]:
    for index, module in enumerate(modules):
        if module.reasons:
            message = f"module {quote(module.module_id)}: {', '.join(module.reasons)}"
            place = (SOURCES_KEY, index)
            yield Problem("SOURCE_MODULE_IMPORT_INVALID", message, CLAIMS_FILE, place)
