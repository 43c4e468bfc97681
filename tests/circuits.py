"""Small circuits, and the ways in which the field's tools write them."""

import json
import random

from circuit_review.core.claims.circuit import Circuit, Edge
from circuit_review.core.claims.components import (
    EMBEDDING,
    LOGITS,
    Kind,
    ModelShape,
    depth,
    parse_component,
)

SMALL = ModelShape(3, 4)


def edge(text):
    return Edge(*map(parse_component, text.split("->")))


def all_edges(shape):
    receivers = []
    for each in (*shape.components(), LOGITS):
        receivers += (
            [each._replace(input=letter) for letter in "qkv"] if each.kind is Kind.HEAD else [each]
        )
    senders = (EMBEDDING, *shape.components())
    return [
        Edge(source, target)
        for target in receivers
        for source in senders
        if depth(source, shape.parallel) < depth(target, shape.parallel)
    ]


def random_circuit(seed, shape=SMALL, size=40):
    """Every edge is scored, and `size` of them are in the circuit."""
    rng = random.Random(seed)
    edges = all_edges(shape)
    chosen = set(rng.sample(edges, min(size, len(edges))))
    scores = {each: rng.uniform(-1, 1) for each in edges}
    return Circuit(tuple(each for each in edges if each in chosen), scores, shape=shape)


def _spell(part, embedding, logits, block, head, head_input):
    template = {Kind.EMBEDDING: embedding, Kind.LOGITS: logits, Kind.MLP: block}.get(part.kind)
    template = template or (head_input if part.input else head)
    return template.format(l=part.layer, h=part.head, i=part.input, I=str(part.input).upper())


def eap_name(part):
    return _spell(part, "input", "logits", "m{l}", "a{l}.h{h}", "a{l}.h{h}<{i}>")


def auto_circuit_name(part):
    return _spell(part, "Resid Start", "Resid End", "MLP {l}", "A{l}.{h}", "A{l}.{h}.{I}")


def drawn_name(part):
    return _spell(part, "embed", "<resid_post>", "<m{l}>", "<a{l}.{h}>", "<a{l}.{h}_{i}>")


def hook_name(part, layers, receives):
    block = "blocks.{l}.hook_mlp_in[:]" if receives else "blocks.{l}.hook_mlp_out[:]"
    heads = ("blocks.{l}.attn.hook_result[:, :, {h}]", "blocks.{l}.hook_{i}_input[:, :, {h}]")
    return _spell(
        part, "blocks.0.hook_resid_pre[:]", f"blocks.{layers - 1}.hook_resid_post[:]", block, *heads
    )


def eap_document(circuit):
    shape, members = circuit.shape, set(circuit.edges)
    used = {end.node for each in members for end in each}
    return {
        "cfg": {
            "n_layers": shape.layers,
            "n_heads": shape.heads,
            "parallel_attn_mlp": shape.parallel,
            "d_model": 8,
        },
        "nodes": {
            eap_name(each): {"in_graph": each in used}
            for each in (EMBEDDING, *shape.components(), LOGITS)
        },
        "edges": {
            "->".join(map(eap_name, each)): {
                "score": circuit.scores.get(each, 0.0),
                "in_graph": each in members,
            }
            for each in all_edges(shape)
        },
    }


def save(path, circuit):
    path.write_text(json.dumps(eap_document(circuit)))
    return path
