"""Which model and which transcoders a graph was made with, so far as its file says."""

import re
from typing import NamedTuple

from ...jsonio import Json, strings


class Preset(NamedTuple):
    model: str
    source_set: str | None = None  # Neuronpedia's name for the features, where it lists them


_GEMMA_SCOPE = Preset("gemma-2-2b", "gemmascope-transcoder-16k")
# circuit-tracer writes the transcoders' name as `scan`. Neuronpedia writes the model's name there.
_PRESETS = {
    "gemma": _GEMMA_SCOPE,
    "mntss/gemma-scope-transcoders": _GEMMA_SCOPE,
    "mwhanna/gemma-scope-transcoders": _GEMMA_SCOPE,
    "mntss/clt-gemma-2-2b-2.5m": Preset("gemma-2-2b", "clt-hp"),
    "mwhanna/qwen3-4b-transcoders": Preset("qwen3-4b", "transcoder-hp"),
    "mwhanna/gemma-scope-2-4b-it/transcoder_all/width_262k_l0_small_affine": Preset(
        "gemma-3-4b-it", "gemmascope-transcoder-262k"
    ),
    "llama": Preset("llama-3.2-1b"),
    "llama-3-131k-relu": Preset("llama-3.2-1b"),
    "mntss/clt-131k": Preset("gpt-oss-20b"),
}
# Before `schema_version`, each of these models had one set of transcoders.
_UNVERSIONED_PRESETS = {"gemma-2-2b": _GEMMA_SCOPE, "qwen3-4b": Preset("qwen3-4b", "transcoder-hp")}

_FAMILY = re.compile(
    r"(?<![a-z])(?P<family>gemma|llama|qwen|mistral|pythia|gpt-?2|gpt-oss)(?![a-z])"
    r"(?:-?(?P<version>\d(?:\.\d)?)(?![\d.]*[a-z\d]))?"
)
# "2m" counts a set's features, where "70m" counts a model's parameters.
_SIZE = re.compile(r"(\d+(?:\.\d+)?b|\d{2,3}m)(?![a-z\d])")
_GPT2_SIZE = re.compile(r"gpt-?2(?:-(small|medium|large|xl)(?![a-z])|$)")


class ModelName(NamedTuple):
    """What a name tells of a model. A part that it does not tell is empty."""

    family: str
    version: str
    size: str

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    def contradicts(self, other: ModelName) -> bool:
        if self.family != other.family:
            return True
        if not (self.version.startswith(other.version) or other.version.startswith(self.version)):
            return True
        return bool(self.size and other.size) and self.size != other.size


def parse_model_name(name: str) -> ModelName | None:
    """None unless the name holds just one family that we know."""
    name = re.sub(r"^[^/]*/", "", name.strip().lower()).partition("@")[0]  # no owner, no revision
    name = name.replace("gemma-scope-2-", "gemma-3-")  # Gemma Scope 2 is made for Gemma 3
    matches = list(_FAMILY.finditer(name))
    if len(matches) != 1:
        return None
    family = matches[0]["family"].replace("gpt-2", "gpt2")
    if family == "gpt2":
        size = _GPT2_SIZE.search(name)
        return ModelName(family, "", (size[1] or "small") if size else "")
    # A size further on in the name may be that of the transcoders.
    size = _SIZE.match(name, matches[0].end() + 1)
    return ModelName(family, matches[0]["version"] or "", size[1] if size else "")


def model_name(metadata: Json) -> ModelName | None:
    """Built from known words and numbers alone, so it is safe to show and to publish."""
    listed = neuronpedia_source_set(metadata)
    preset = _preset(metadata)
    if listed:
        return parse_model_name(listed[0])
    return parse_model_name(preset.model if preset else _scan(metadata))


def neuronpedia_source_set(metadata: Json, lorsa: bool = False) -> tuple[str, str] | None:
    """The model and the set of features under which Neuronpedia lists the graph's features."""
    info = _section(metadata, "info")
    key = "neuronpedia_lorsa_source_set" if lorsa else "neuronpedia_source_set"
    stated = strings([_section(metadata, "feature_details").get(key), info.get(key)])
    candidates = [f"{_scan(metadata)}/{name}" for name in stated]
    if not lorsa:
        for url in strings(info.get("source_urls")):
            candidates += re.findall(r"^https://(?:www\.)?neuronpedia\.org/(.*)", url)
        preset = _preset(metadata)
        if preset and preset.source_set:
            candidates.append(f"{preset.model}/{preset.source_set}")
    for candidate in candidates:
        parts = re.fullmatch(r"([\w.-]+)/([\w.-]+)", candidate, re.ASCII)
        if parts:
            return parts[1], parts[2]
    return None


def transcoder_set(metadata: Json) -> str | None:
    """One name for the transcoders, whether circuit-tracer or Neuronpedia wrote the file."""
    listed = neuronpedia_source_set(metadata)
    if listed:
        return "/".join(listed)
    scan = _scan(metadata)
    names_transcoders = "/" in scan or scan.startswith("custom-") or scan in _PRESETS
    return scan.lower() if names_transcoders else None


def _preset(metadata: Json) -> Preset | None:
    scan = _scan(metadata).lower()
    for name in (*strings([_section(metadata, "info").get("transcoder_set")]), scan):
        if name.lower() in _PRESETS:
            return _PRESETS[name.lower()]
    return None if metadata.get("schema_version") else _UNVERSIONED_PRESETS.get(scan)


def _scan(metadata: Json) -> str:
    """Without the revision that circuit-tracer may add."""
    scan = metadata.get("scan")
    return scan.partition("@")[0] if isinstance(scan, str) else ""


def _section(metadata: Json, key: str) -> Json:
    section = metadata.get(key)
    return section if isinstance(section, dict) else {}
