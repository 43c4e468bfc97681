"""The five documents of a Plectis bundle, parsed."""

from typing import NamedTuple

from ... import limits
from ...bundle.folder import (
    CATALOG_FILE,
    PLECTIS_FILES,
    PROTOCOL_FILE,
    ROWS_FILE,
    SOURCES_FILE,
    Folder,
)
from ...bundle.reader import Reader
from ...errors import InputError
from ...jsonio import Json, as_utf8, objects, parse_object, strings
from .rows import Row, given, read_row

_FORMAT_VERSION = 1


class Documents(NamedTuple):
    folder: Folder
    texts: dict[str, bytes]  # as UTF-8, for finding lines
    documents: dict[str, Json]
    rows: list[Row]
    catalog: dict[str, Json]


def load_documents(reader: Reader) -> Documents:
    texts, documents = {}, {}
    for name in PLECTIS_FILES:
        texts[name] = as_utf8(reader.document(name), name)
        documents[name] = parse_object(texts[name], name)
        if name == SOURCES_FILE:  # read first: it says what to look for in the other files
            for _, module in objects(documents[name].get("modules")):
                path = module_path(reader.folder, module)
                if path:
                    anchors = strings(module.get("required_anchors"))
                    reader.missing_anchors.setdefault(path, set()).update(anchors)
    if documents[PROTOCOL_FILE].get("circuit_review_format", _FORMAT_VERSION) != _FORMAT_VERSION:
        raise InputError(
            PROTOCOL_FILE, "`circuit_review_format` is not one that this release reads; upgrade"
        )
    values = documents[ROWS_FILE].get("attribution_replays")
    values = values if isinstance(values, list) else []
    if len(values) > limits.ROWS:
        raise InputError(ROWS_FILE, f"has {len(values):,} rows, past the limit of {limits.ROWS:,}")
    catalog = {}
    for _, entry in objects(documents[CATALOG_FILE].get("features")):
        feature_id = given(entry.get("feature_id"))
        if feature_id:
            catalog[feature_id] = entry
    labels = {key: given(entry.get("public_label")) or "" for key, entry in catalog.items()}
    rows = [read_row(number, value, labels) for number, value in enumerate(values)]
    return Documents(reader.folder, texts, documents, rows, catalog)


def module_path(folder: Folder, module: Json) -> str | None:
    """Resolve a module's ref from its `source_modules/` component on, so that a bundle can be moved."""
    parts = (given(module.get("target_ref")) or "").replace("\\", "/").split("/")
    start = parts.index("source_modules") if "source_modules" in parts else 0
    return folder.resolve("/".join(parts[start:]))


def cited_path(bundle: Documents, row: Row, field: str) -> str | None:
    ref = given(row.fields.get(field))
    path = bundle.folder.cited(ref) if ref else None
    return None if path in PLECTIS_FILES else path
