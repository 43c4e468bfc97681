import pytest

from circuit_review.core.claims.circuit import Circuit, Edge
from circuit_review.core.claims.components import ModelShape, parse_component
from circuit_review.core.errors import ReviewError


@pytest.mark.parametrize(
    ("spellings", "name"),
    [
        (["9.6", "L9H6", "a9.h6", " l9h6 "], "9.6"),
        (["mlp.8", "m8", "MLP 8"], "mlp.8"),
        (["a9.h6<Q>@S1+1", "9.6<q> @ S1+1"], "9.6<q>@S1+1"),
        (["resid.6@-2"], "resid.6@-2"),
    ],
)
def test_a_component_is_read_as_papers_write_it(spellings, name):
    assert {str(parse_component(each)) for each in spellings} == {name}


@pytest.mark.parametrize("text", ["9", "mlp.8<q>", "9.6<x>", "9.6@", ""])
def test_what_is_no_component_is_refused(text):
    with pytest.raises(ReviewError):
        parse_component(text)


def test_gpt2_small_has_its_known_number_of_edges():
    assert ModelShape(12, 12).edge_count == 32_491


def test_an_edge_off_every_path_is_dead():
    names = ["input>0.1<v>", "0.1>logits", "0.2>logits", "0.1>mlp.1"]
    edges = tuple(Edge(*map(parse_component, name.split(">", 1))) for name in names)
    assert Circuit(edges).live_edges == edges[:2]
    assert Circuit(edges).to_networkx().edges["input", "0.1", "v"]["live"]
