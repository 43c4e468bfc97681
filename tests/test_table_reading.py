"""A table of evidence reads alike however it was saved, and a bad cell is named."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from .route_tables import rows_with


@pytest.fixture
def alone(cli, tmp_path):
    def grade(content, encoding="utf-8"):
        (tmp_path / "evidence").write_text(content, encoding, newline="")
        done = cli("passport", "evidence", "--format", "json")
        return done.err if done.status else done.json

    return grade


def as_csv(rows, separator=","):
    return "".join(
        separator.join(map(str, row)) + "\n" for row in (rows[0], *(each.values() for each in rows))
    )


@given(st.integers(0, 999), st.randoms())
def test_shuffling_changes_no_figure(alone, seed, chance):
    rows = rows_with(12, seed)
    assert alone(as_csv(chance.sample(rows, len(rows)))) == alone(as_csv(rows))


def indexed(text, name=""):
    return "".join(
        f"{number - 1 if number else name},{line}\n"
        for number, line in enumerate(text.splitlines())
    )


SAVINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "an index": indexed,
    "an index saved twice": lambda text: indexed(text, "Unnamed: 0"),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "a title": lambda text: "Results, clean and corrupt\n\n" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "quotes": lambda text: "".join(
        '"' + line.replace(",", '","') + '"\n' for line in text.splitlines()
    ),
    "JSON Lines": lambda _: "".join(json.dumps(row) + "\n" for row in rows_with(8)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_table_reads_alike_however_it_was_saved(alone, saving, encoding):
    text = as_csv(rows_with(8))
    assert alone(SAVINGS[saving](text), encoding) == alone(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": ""}, 'evidence:4: the cell in column "noise" is empty'),
        ({"readback": "NaN"}, 'evidence:4: the cell in column "readback"'),
        ({"clean": "#DIV/0!"}, 'evidence:4: the cell in column "clean"'),
        ({"clean": '"1,5"'}, "evidence:4: mixes commas and points"),
        ({"pair_id": "p0"}, 'evidence:4: the pair "p0" is repeated'),
        ({"pair_id": "p1"}, 'evidence:4: the pair "p1" is in both splits'),
        ({"split": "other"}, "evidence:4: `split` is neither"),
        ({"extra": 1}, "evidence:4: has 19 cells"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(alone, change, message):
    rows = rows_with(8)
    rows[2] |= change
    assert message in alone(as_csv(rows))


def test_a_missing_column_is_named(alone):
    assert "evidence:1: has no column called `corrupt`" in alone("clean,denoise,noise\n1,0,1\n")
