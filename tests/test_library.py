"""`check`, `grade` and `pack`, as a notebook calls them."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import circuit_review
from circuit_review import Level, ReviewError, RouteClaim, check, grade, pack

from . import authors
from .authors import ROUTE, SCOPE, write_claim, write_table
from .support import BUNDLES, everything_in

ROWS = authors.rows()
COLUMNS = {key: np.array([row[key] for row in ROWS]) for key in ROWS[0]}
PINNED = SCOPE | {"prompt_digest": "ab" * 32}


class Frame:
    """As much of a pandas DataFrame as `grade` may use. Like one, it is no Mapping."""

    def __init__(self, columns, index=None):
        self._columns, self._index = columns, index
        self.index = SimpleNamespace(names=[index])

    def keys(self):
        return [name for name in self._columns if name != self._index]

    def __iter__(self):
        return iter(self.keys())

    def __getitem__(self, name):
        return self._columns[name]

    def __bool__(self):
        raise ValueError("The truth value of a DataFrame is ambiguous.")

    def reset_index(self):
        return Frame(self._columns)


def modules_after(code):
    script = f"import sys, circuit_review\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"numpy", "msgspec", "rich", "textual", "torch", "transformers", "networkx", "pandas"}
    assert not modules_after("") & {*heavy, "circuit_review.core"}
    assert not modules_after(f"circuit_review.check({str(BUNDLES / 'toy')!r})") & heavy
    packing = f"circuit_review.pack({write_claim(evidence=write_table(ROWS))!r}, 'out')"
    assert not modules_after(packing) & {"rich", "textual", "torch", "transformers"}


def test_every_public_name_can_be_imported():
    assert all(getattr(circuit_review, name) for name in dir(circuit_review))
    assert not hasattr(circuit_review, "chekc")


def test_check_gives_the_command_lines_result_and_prints_nothing(cli, capsys):
    review = check(BUNDLES / "gpt2-wrong-claim", out="python")
    assert capsys.readouterr() == ("", "")
    cli("--check", BUNDLES / "gpt2-wrong-claim", "--out", "shell")
    assert Path("python/result.json").read_text() == Path("shell/result.json").read_text()
    assert review.status == review.to_json()["status"] == "blocked"
    assert "blocked" in repr(review) and "CLAIM_NOT_SUPPORTED" in review._repr_html_()


def test_check_takes_a_level_and_reports_what_it_cannot_read():
    assert check(BUNDLES / "toy", min_level="pattern").status == "blocked"
    assert check("absent").status == "error"
    with pytest.raises(ReviewError, match="a level is one of"):
        check(BUNDLES / "toy", min_level="proven")


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        {key.upper(): column.tolist() for key, column in COLUMNS.items()},
        Frame(COLUMNS),
        Frame(COLUMNS, index="pair_id"),
    ],
    ids=["arrays", "lists", "frame", "indexed frame"],
)
def test_a_table_in_memory_grades_as_its_file_does(cli, table):
    from_file = grade(Path(write_table(ROWS)))
    assert grade(table) == from_file and from_file.worst_pairs
    assert cli("passport", "table.csv", "--format", "json").json["level"] == from_file.level


def test_a_claim_and_its_scope_raise_the_level_as_packing_does():
    assert grade(COLUMNS).level is Level.CONTRIBUTOR
    passport = grade(COLUMNS, ROUTE, **PINNED)
    assert passport.level is Level.SLICE and "mechanism slice" in passport._repr_html_()
    typed = RouteClaim(**{key: tuple(names) for key, names in ROUTE.items()})
    assert grade(COLUMNS, typed, **PINNED) == passport
    pack(write_claim(PINNED, evidence=write_table(ROWS), **ROUTE), "out")
    assert (grade("out").level, grade("out", "c").figures) == (passport.level, passport.figures)


def test_a_head_may_be_a_pair_of_numbers():
    claim = {"id": "c", "candidate": [(9, 10), (np.int64(8), np.int64(6)), "mlp.3"]}
    assert grade(COLUMNS, claim).claim.parts["candidate"] == "9.10 8.6 mlp.3"


def test_grade_applies_a_claims_sign_and_exclusions():
    assert grade(COLUMNS, {"effect": "suppresses"}).support == "opposite"
    assert grade(COLUMNS, {"exclusions": ["p1"]}).pairs == 19


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([COLUMNS | {"noise": [1.0]}], "different lengths"),
        ([COLUMNS | {"noise": np.ones((40, 2))}], "one value for each pair"),
        ([COLUMNS | {"noise": 1.0}], "one value for each pair"),
        ([COLUMNS | {"noise": np.full(40, np.nan)}], "not a usable number"),
        ([COLUMNS | {"Noise": COLUMNS["noise"]}], "two columns"),
        ([{"clean": [], "corrupt": [], "noise": []}], "no pairs"),
        ([{}], "no column called `clean`"),
        ([ROWS], "must be a path"),
        (["absent.csv"], "absent.csv"),
        ([COLUMNS, {"candidat": ["1.0"]}], "is it `candidate`"),
        ([COLUMNS, {"kind": "graph"}], "takes no table"),
        ([COLUMNS, "c"], "give the claim itself"),
        ([BUNDLES / "gpt2-ioi"], "name one of them"),
        ([BUNDLES / "gpt2-ioi", "two-querys"], "two-queries"),
        ([BUNDLES / "gpt2-wrong-claim", ROUTE], "states its own"),
    ],
)
def test_grade_names_what_is_wrong(arguments, cause):
    with pytest.raises(ReviewError, match=cause):
        grade(*arguments)


def test_pack_writes_what_the_command_does_and_returns_its_check(cli):
    claims = write_claim(evidence=write_table(ROWS))
    review = pack([Path(claims), authors.write_graph()], Path("python"))
    cli("pack", claims, "graph.json", "--out", "shell")
    assert review == check("shell") and [row.status for row in review.rows] == ["pass", "blocked"]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([], "nothing to pack"),
        ("table.csv", "is a table"),
        (["claims.toml"] * 2, "also has a claim"),
    ],
)
def test_pack_refuses_before_it_writes(tmp_path, inputs, cause):
    write_claim(evidence=write_table(ROWS))
    before = everything_in(tmp_path)
    with pytest.raises(ReviewError, match=cause):
        pack(inputs, "out")
    assert everything_in(tmp_path) == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: check(None), "`bundle` must be a path, not NoneType"),
        (lambda: pack(grade(COLUMNS), "out"), "paths or what `measure` returns"),
        (lambda: grade(COLUMNS, [ROUTE]), "must be one dict, not list"),
        (lambda: circuit_review.replay("out", pairs=[{}]), "`pairs` must be a path, not list"),
        (lambda: circuit_review.replay("out", model=object()), "`model` must be a path"),
        (lambda: circuit_review.audit({}, "model", []), "`circuit` must be a path, not dict"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, cause):
    with pytest.raises(ReviewError, match=cause):
        call()
