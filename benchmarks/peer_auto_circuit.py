"""Times auto-circuit's `patch_mode` on circuits, with all other edges taken from the corrupt run."""

import re
import sys
from itertools import groupby

import torch
from peer_jobs import chunks, load_circuits, load_model, load_pairs, parse_options, time_job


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
    options = parse_options(__doc__)
    sys.path.insert(0, str(options.peer))
    from auto_circuit.types import AblationType
    from auto_circuit.utils.ablation_activations import src_ablations
    from auto_circuit.utils.graph_utils import patch_mode, patchable_model

    plain_model = load_model(options)
    pairs = load_pairs(options, plain_model)
    model = patchable_model(
        plain_model, factorized=True, slice_output="last_seq", separate_qkv=True
    )
    edges = {edge.name: edge for edge in model.edges}

    def as_masks(names):
        """For each receiving module, 1 where an edge is patched."""
        masks = {
            each.module_name: torch.ones_like(each.patch_mask.data) for each in model.dest_wrappers
        }
        for name in names:
            edge = edges[auto_circuit_name(name)]
            masks[edge.dest.module_name][edge.patch_idx] = 0
        return masks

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
                    last = model(clean)[model.out_slice].gather(1, labels)
                    totals[number] += (last[:, 0] - last[:, 1]).sum().item()
        return [total / len(pairs) for total in totals]

    time_job(
        "auto-circuit",
        options,
        pairs,
        [as_masks(names) for names in load_circuits(options)],
        evaluate,
    )


if __name__ == "__main__":
    main()
