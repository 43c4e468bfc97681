"""The five documents of a bundle, parsed."""

from typing import NamedTuple

from .. import limits
from ..errors import InputError
from ..jsonio import Json, as_utf8, objects, parse_object, strings
from .folder import CATALOG_FILE, PROTOCOL_FILE, REQUIRED_FILES, ROWS_FILE, SOURCES_FILE, Folder
from .reader import Reader
from .rows import Row, given, read_row

BUNDLE_FORMAT_VERSION = 1


class Bundle(NamedTuple):
    folder: Folder
    texts: dict[str, bytes]  # as UTF-8, for finding lines
    documents: dict[str, Json]
    rows: list[Row]
    catalog: dict[str, Json]

    def label(self, feature_id: str) -> str:
        return given(self.catalog.get(feature_id, {}).get("public_label")) or ""


def load_bundle(reader: Reader) -> Bundle:
    texts, documents = {}, {}
    for name in REQUIRED_FILES:
        texts[name] = as_utf8(reader.document(name), name)
        documents[name] = parse_object(texts[name], name)
        if name == SOURCES_FILE:  # read first: it says what to look for in the other files
            for _, module in objects(documents[name].get("modules")):
                if path := module_path(reader.folder, module):
                    reader.missing_anchors.setdefault(path, set()).update(strings(module.get("required_anchors")))
    if documents[PROTOCOL_FILE].get("circuit_review_format", BUNDLE_FORMAT_VERSION) != BUNDLE_FORMAT_VERSION:
        raise InputError(PROTOCOL_FILE, "`circuit_review_format` is not one that this release reads; upgrade")
    values = documents[ROWS_FILE].get("attribution_replays")
    values = values if isinstance(values, list) else []
    if len(values) > limits.ROWS:
        raise InputError(ROWS_FILE, f"has {len(values):,} rows, past the limit of {limits.ROWS:,}")
    features = objects(documents[CATALOG_FILE].get("features"))
    catalog = {key: entry for _, entry in features if (key := given(entry.get("feature_id")))}
    return Bundle(reader.folder, texts, documents, [read_row(*each) for each in enumerate(values)], catalog)


def module_path(folder: Folder, module: Json) -> str | None:
    """Resolve a module's ref from its `source_modules/` component on, so that a bundle can be moved."""
    parts = (given(module.get("target_ref")) or "").replace("\\", "/").split("/")
    start = parts.index("source_modules") if "source_modules" in parts else 0
    return folder.resolve("/".join(parts[start:]))
