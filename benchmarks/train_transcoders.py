"""Trains small per-layer transcoders on a text file, and saves them in circuit-tracer's layout.

They are good enough to try a claim about features on text like that file's, and for nothing more.
"""

import argparse
from pathlib import Path

import torch
import transformers
import yaml
from safetensors.torch import save_file

TOKENS_PER_STEP = 256
LINES_AT_ONCE = 64


@torch.no_grad()
def block_activations(name, lines):
    """For each layer, its block's inputs and outputs, each [token, width]."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    body = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    blocks = [module for path, module in body.named_modules() if path.endswith(".mlp")]
    seen = {block: ([], []) for block in blocks}

    def keep(block, inputs, output):
        # The beginning-of-text token is unlike any other, and no feature is read there.
        seen[block][0].append(inputs[0][:, 1:].flatten(0, 1))
        seen[block][1].append(output[:, 1:].flatten(0, 1))

    for block in blocks:
        block.register_forward_hook(keep)
    by_length = {}
    for tokens in tokenizer(lines, add_special_tokens=False).input_ids:
        by_length.setdefault(len(tokens), []).append([tokenizer.bos_token_id, *tokens])
    for prompts in by_length.values():
        for some in torch.tensor(prompts).split(LINES_AT_ONCE):
            body(some, use_cache=False)
    return [(torch.cat(inputs), torch.cat(outputs)) for inputs, outputs in seen.values()]


def train(inputs, outputs, features, active, steps):
    """Each step keeps the batch's strongest activations. The weakest of them becomes the threshold."""
    input_mean, output_mean = inputs.mean(0), outputs.mean(0)
    inputs, outputs = inputs - input_mean, outputs - output_mean
    input_scale, output_scale = inputs.std(), outputs.std()
    inputs, outputs = inputs / input_scale, outputs / output_scale

    examples = torch.randint(len(inputs), (features,))
    encoder = 0.2 * torch.nn.functional.normalize(inputs[examples])
    decoder = torch.nn.functional.normalize(outputs[examples])
    bias = torch.zeros(features)
    weights = [each.requires_grad_() for each in (encoder, decoder, bias)]
    optimiser = torch.optim.Adam(weights, 3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (TOKENS_PER_STEP,))
        raw = inputs[batch] @ encoder.T + bias
        threshold = raw.detach().flatten().topk(active * len(batch), sorted=False).values.min()
        directions = torch.nn.functional.normalize(decoder)
        error = ((raw * (raw > threshold)) @ directions - outputs[batch]).square().mean()
        optimiser.zero_grad()
        error.backward()
        optimiser.step()
        schedule.step()

    print(f"{1 - error.item():.0%} of the variance explained on the last batch", flush=True)
    tensors = {
        "W_enc": encoder / input_scale,
        "b_enc": bias - encoder @ input_mean / input_scale,
        "W_dec": directions * output_scale,
        "b_dec": output_mean,
        "activation_function.threshold": threshold.repeat(features),
    }
    return {name: tensor.detach() for name, tensor in tensors.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a hub name or a folder")
    parser.add_argument("text", type=Path, help="one sentence on each line")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--features", type=int, default=512, help="in each layer")
    parser.add_argument("--active", type=int, default=12, help="features for each token and layer")
    parser.add_argument("--steps", type=int, default=800)
    options = parser.parse_args()

    torch.manual_seed(0)
    options.out.mkdir(parents=True)
    lines = options.text.read_text(encoding="utf-8").splitlines()
    for layer, (inputs, outputs) in enumerate(block_activations(options.model, lines)):
        tensors = train(inputs, outputs, options.features, options.active, options.steps)
        save_file(tensors, options.out / f"layer_{layer}.safetensors")
    config = {
        "model_name": options.model,
        "model_kind": "transcoder_set",
        "feature_input_hook": "mlp.hook_in",
        "feature_output_hook": "hook_mlp_out",
    }
    (options.out / "config.yaml").write_text(yaml.safe_dump(config))


if __name__ == "__main__":
    main()
