"""Gate 4: are the source modules the copies that the manifest describes?"""

from collections.abc import Iterator

from ...bundle.folder import OUTSIDE, SOURCES_FILE
from ...bundle.reader import Reader
from ...jsonio import Json, strings
from ...privacy import quote
from ..judgement import Module
from ..problem import Problem
from .documents import Documents, module_path
from .rows import given

CLASSIFICATION = "copied_non_secret_macro_body"
MATERIAL_CLASSES = (
    "public_macro_pattern_body",
    "public_macro_proof_body",
    "public_macro_tool_body",
)


def source_gate(bundle: Documents, reader: Reader) -> tuple[list[Module], list[Problem]]:
    """Call this once every file has been read."""
    manifest = bundle.documents[SOURCES_FILE]
    listed = manifest.get("modules")
    entries = (
        [entry if isinstance(entry, dict) else {} for entry in listed]
        if isinstance(listed, list)
        else []
    )
    modules = [_module(index, entry, reader) for index, entry in enumerate(entries)]
    return modules, list(_problems(manifest, entries, modules))


def _problems(manifest: Json, entries: list[Json], modules: list[Module]) -> Iterator[Problem]:
    flag = "body_text_in_receipt"
    if not entries:
        yield Problem(
            "SOURCE_MODULES_REQUIRED", "`modules` lists no source file", SOURCES_FILE, ("modules",)
        )
    if manifest.get(flag):
        yield Problem(
            "SOURCE_BODY_TEXT_IN_RECEIPT_FORBIDDEN", f"`{flag}` is set", SOURCES_FILE, (flag,)
        )
    for index, (entry, module) in enumerate(zip(entries, modules, strict=True)):
        name = f"module {quote(module.module_id)}"
        if module.reasons:
            message = f"{name}: {', '.join(module.reasons)}"
            yield Problem("SOURCE_MODULE_IMPORT_INVALID", message, SOURCES_FILE, ("modules", index))
        if entry.get(flag):
            code = "SOURCE_MODULE_BODY_TEXT_IN_RECEIPT_FORBIDDEN"
            yield Problem(code, f"{name} sets `{flag}`", SOURCES_FILE, ("modules", index, flag))


def _module(index: int, entry: Json, reader: Reader) -> Module:
    path = module_path(reader.folder, entry)
    digest = reader.digests.get(path or "")
    declared = entry.get("required_anchors") or []
    missing = reader.missing_anchors.get(path or "", set())
    anchors = {anchor: digest is not None and anchor not in missing for anchor in strings(declared)}

    def differs(key: str) -> bool:  # PowerShell prints digests in capitals
        return digest not in (
            None,
            "sha256:" + (given(entry.get(key)) or "").lower().removeprefix("sha256:"),
        )

    faults = {
        "classification_invalid": entry.get("classification") != CLASSIFICATION,
        "material_class_invalid": entry.get("material_class") not in MATERIAL_CLASSES,
        "body_must_be_copied_without_receipt_body_text": entry.get("body_copied") is not True
        or entry.get("body_in_receipt") is not False,
        "target_ref_outside_bundle": path == OUTSIDE,
        "target_ref_missing": digest is None and path != OUTSIDE,
        "target_sha256_mismatch": differs("target_sha256"),
        "source_target_sha256_mismatch": differs("source_sha256"),
        "sha256_match_must_be_true": entry.get("sha256_match") is not True,
        "required_anchor_missing": strings(declared) != declared
        or (digest is not None and not all(anchors.values())),
    }
    name = given(entry.get("module_id")) or f"#{index + 1}"
    reasons = [reason for reason, found in faults.items() if found]
    return Module(
        name,
        given(entry.get("material_class")) or "",
        path if digest else None,
        digest,
        anchors,
        reasons,
    )
