"""Times EAP-IG's `evaluate_graph` on circuits, with all other edges taken from the corrupt run."""

import json
import sys

import torch
from peer_jobs import chunks, load_circuits, load_model, load_pairs, parse_options, time_job


def logit_difference(logits, clean_logits, lengths, labels):
    last = logits[torch.arange(len(logits)), lengths - 1].gather(1, labels)
    return last[:, 0] - last[:, 1]


def as_batch(pairs):
    labels = torch.tensor([[pair["answer"], pair["distractor"]] for pair in pairs])
    return [pair["clean"] for pair in pairs], [pair["corrupt"] for pair in pairs], labels


def main():
    options = parse_options(__doc__)
    sys.path.insert(0, str(options.peer / "src"))
    from eap.evaluate import evaluate_graph
    from eap.graph import Graph

    model = load_model(options)
    pairs = load_pairs(options, model)
    graph = Graph.from_model(json.loads(options.circuit.read_text())["cfg"])

    def as_mask(names):
        mask = torch.zeros_like(graph.in_graph)
        for name in names:
            mask[graph.edges[name].matrix_index] = True
        return mask

    def evaluate(masks, batch_size):
        batches = [as_batch(chunk) for chunk in chunks(pairs, batch_size)]
        means = []
        for mask in masks:
            graph.in_graph[:] = mask
            means.append(
                evaluate_graph(model, graph, batches, logit_difference, quiet=True).mean().item()
            )
        return means

    time_job(
        "EAP-IG", options, pairs, [as_mask(names) for names in load_circuits(options)], evaluate
    )


if __name__ == "__main__":
    main()
