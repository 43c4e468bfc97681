"""Times EAP-IG's `evaluate_graph` on circuits, with all other edges taken from the corrupt run."""

import sys

import torch
from peer_jobs import CHECKOUT, TASK, chunks, load_model, load_pairs, time_jobs


def logit_difference(logits, clean_logits, lengths, labels):
    last = logits[torch.arange(len(logits)), lengths - 1].gather(1, labels)
    return last[:, 0] - last[:, 1]


def as_batch(pairs):
    labels = torch.tensor([[pair["answer"], pair["distractor"]] for pair in pairs])
    labels = labels.to(TASK["device"])
    return [pair["clean"] for pair in pairs], [pair["corrupt"] for pair in pairs], labels


def main():
    sys.path.insert(0, str(CHECKOUT / "src"))
    from eap.evaluate import evaluate_graph
    from eap.graph import Graph

    model = load_model()
    pairs = load_pairs(model)
    graph = Graph.from_model(model)

    def as_mask(names):
        mask = torch.zeros_like(graph.in_graph)
        places = torch.tensor([graph.edges[name].matrix_index for name in names])
        mask[places[:, 0], places[:, 1]] = True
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

    time_jobs("EAP-IG", as_mask, evaluate)


if __name__ == "__main__":
    main()
