"""Times auto-circuit's `patch_mode` on circuits, with all other edges taken from the corrupt run."""

import re
import sys
from functools import cache
from itertools import groupby

import numpy as np
import torch
from peer_jobs import CHECKOUT, TASK, chunks, load_model, load_pairs, time_jobs


@cache
def auto_circuit_name(eap_name):
    name = eap_name.replace("input", "Resid Start").replace("logits", "Resid End")
    name = re.sub(r"a(\d+)\.h(\d+)", r"A\1.\2", name)
    name = re.sub(r"m(\d+)", r"MLP \1", name)
    return re.sub(r"<(.)>", lambda letter: "." + letter[1].upper(), name)


def equal_length_batches(pairs, batch_size):
    """The output is read at the last position, so a batch has no padding."""
    groups = groupby(pairs, key=lambda pair: pair["length"])
    return [batch for _, group in groups for batch in chunks(list(group), batch_size)]


def main():
    sys.path.insert(0, str(CHECKOUT))
    from auto_circuit.types import AblationType
    from auto_circuit.utils.ablation_activations import src_ablations
    from auto_circuit.utils.graph_utils import patch_mode, patchable_model

    device = torch.device(TASK["device"])
    plain_model = load_model()
    pairs = load_pairs(plain_model)
    model = patchable_model(
        plain_model, factorized=True, slice_output="last_seq", separate_qkv=True, device=device
    )
    sources = {node.name: node for node in model.srcs}
    targets = {node.name: node for node in model.dests}

    def as_masks(names):
        """For each receiving module, 1 where an edge is patched."""
        masks = {each.module_name: np.ones(each.patch_mask.shape) for each in model.dest_wrappers}
        for name in names:
            source, target = map(auto_circuit_name, name.split("->"))
            mask = masks[targets[target].module_name]
            row = mask if targets[target].head_idx is None else mask[targets[target].head_idx]
            row[sources[source].src_idx] = 0
        return {name: torch.tensor(mask).float().to(device) for name, mask in masks.items()}

    @torch.inference_mode()
    def evaluate(circuits, batch_size):
        totals = [0.0] * len(circuits)
        for batch in equal_length_batches(pairs, batch_size):
            clean = plain_model.to_tokens([pair["clean"] for pair in batch], prepend_bos=True)
            corrupt = plain_model.to_tokens([pair["corrupt"] for pair in batch], prepend_bos=True)
            labels = torch.tensor([[pair["answer"], pair["distractor"]] for pair in batch])
            # As in its `run_circuits`, one corrupt run serves every circuit.
            with patch_mode(model, src_ablations(model, corrupt, AblationType.RESAMPLE)):
                for number, masks in enumerate(circuits):
                    for wrapper in model.dest_wrappers:
                        wrapper.patch_mask.data = masks[wrapper.module_name]
                    last = model(clean)[model.out_slice].gather(1, labels.to(device))
                    totals[number] += (last[:, 0] - last[:, 1]).sum().item()
        return [total / len(pairs) for total in totals]

    time_jobs("auto-circuit", as_masks, evaluate)


if __name__ == "__main__":
    main()
