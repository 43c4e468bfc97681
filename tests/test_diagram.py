"""The edges drawn are the edges given: each is read back from the picture, as a reviewer would follow it."""

import random
import re

from hypothesis import given
from hypothesis import strategies as st

from circuit_review.tui.views.diagram import Arrow, Box
from circuit_review.tui.views.layered import layered
from circuit_review.tui.views.walk import Walk, around

from .screens import text_of


def read_back(lines):
    """Follow each arrowhead back to the box that it leaves."""
    grid, boxes = text_of(lines).splitlines(), []
    for y, row in enumerate(grid):
        for top in re.finditer(r"╭ feature ─*╮", row):
            bottom = next(below for below in range(y, len(grid)) if grid[below][top.start()] == "╰")
            boxes.append(
                (
                    range(y, bottom + 1),
                    range(*top.span()),
                    int(re.search(r"n(\d+)", grid[y + 1][top.start() :])[1]),
                )
            )

    def box_at(y, x):
        return next((name for rows, columns, name in boxes if y in rows and x in columns), None)

    for row_number, row in enumerate(grid):
        for label in re.finditer(r" ([+-][\d.]+) ▶", row):
            y, x, step = row_number, label.start() - 1, (0, -1)
            while box_at(y, x) is None:
                glyph = grid[y][x]
                if glyph in "╰┗╭┏":
                    assert step == (0, -1)
                    step = (-1, 0) if glyph in "╰┗" else (1, 0)
                elif glyph in "╮┓╯┛":
                    assert step == ((-1, 0) if glyph in "╮┓" else (1, 0))
                    step = (0, -1)
                else:
                    assert glyph in ("│┃┼" if step[0] else "─━┼")
                y, x = y + step[0], x + step[1]
            yield box_at(y, x), box_at(row_number, label.end()), float(label[1])


def random_arrows(seed, acyclic):
    chance = random.Random(seed)
    count = chance.randint(2, 8)
    ends = [chance.sample(range(count), 2) for _ in range(chance.randint(1, 12))]
    weights = chance.sample(range(1, 999), len(ends))
    return count, [
        Arrow(
            *(sorted(each) if acyclic else each),
            chance.choice([-1, 1]) * weight / 100,
            chance.random() < 0.3,
        )
        for each, weight in zip(ends, weights, strict=True)
    ]


def test_a_whole_graph_is_drawn_exactly_or_not_at_all():
    drawn = 0
    for seed in range(300):
        count, arrows = random_arrows(seed, acyclic=True)
        if lines := layered(
            [Box(f"n{n}", "", "sparse_feature") for n in range(count)], arrows, 250, 100
        ):
            assert sorted(read_back(lines)) == sorted(arrow[:3] for arrow in arrows)
            drawn += 1
    assert drawn > 240


@given(st.integers(0, 2**32), st.integers(6, 40))
def test_a_neighbourhood_draws_true_edges_and_counts_the_rest(seed, height):
    _, given_arrows = random_arrows(seed, acyclic=False)

    class Graph:
        arrow_count = len(given_arrows)

        def box(self, node):
            return Box(f"n{node}", "", "sparse_feature")

        def details(self, node):
            return []

        def arrows(self, node, forward):
            return [arrow for arrow in given_arrows if arrow[not forward] == node]

    lines = around(Graph(), Walk(given_arrows[0].source), 80, height, False)
    found = [*read_back(lines)]
    assert found and {*found} <= {arrow[:3] for arrow in given_arrows} and len(lines) <= height
    assert f"{len(given_arrows) - len(found)} of {len(given_arrows)} edges hidden" in text_of(lines)
