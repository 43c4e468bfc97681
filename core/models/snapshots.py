"""Which hub commit a model in memory came from. transformers keeps no record, so its weights must show it."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants
from safetensors import SafetensorError, safe_open


def cached_commit(network: Any) -> str:
    """The newest commit in the Hugging Face cache that has just this model's weights, or "" if none has."""
    repository = "--".join(["models", *network.config.name_or_path.split("/")])
    try:
        snapshots = Path(constants.HF_HUB_CACHE, repository, "snapshots").iterdir()
        newest_first = sorted(snapshots, key=lambda folder: folder.stat().st_mtime, reverse=True)
        return next((each.name for each in newest_first if _has_weights(each, network)), "")
    except OSError, SafetensorError:
        return ""


def _has_weights(snapshot: Path, network: Any) -> bool:
    """Compared in float32, as a replay loads them: weights that were rounded on loading are another model."""

    def short(name: str) -> str:
        renamed = name.replace("embed_out.", "lm_head.")  # as transformers does to Pythia's
        return renamed.removeprefix(f"{network.base_model_prefix}.")

    # Tied weights have several names, and a file holds any one of them.
    weights = {short(name): each for name, each in network.named_parameters(remove_duplicate=False)}
    unconfirmed = set(map(id, weights.values()))
    for file in snapshot.glob("*.safetensors"):
        with safe_open(file, "pt") as stored:
            for name in stored.keys():  # noqa: SIM118 - it is not a dict
                weight = weights.get(short(name))
                if weight is None:
                    continue
                if not torch.equal(stored.get_tensor(name).float(), weight.cpu().float()):
                    return False
                unconfirmed.discard(id(weight))
    return not unconfirmed
