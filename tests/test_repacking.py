"""Packing into a folder that is already there loses no work."""

import itertools
import os
import random
import shutil
import stat
from pathlib import Path

import pytest

from benchmarks import inputs
from circuit_review.core.bundle.write import check_destination, write_bundle
from circuit_review.core.errors import InputError

from .support import BUNDLES, CLAIMS, codes, spawn, without_privileges
from .test_packed_files import POINTER


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def write_claims(*ids, limits="Few."):
    claims = (
        f'[[claim]]\nid = "{name}"\nlimits = "{limits}"\nevidence = "table.csv"\n' for name in ids
    )
    Path("claims.toml").write_text('sources = ["analysis.py"]\n' + "".join(claims))


@pytest.fixture
def pack(cli, tmp_path):
    (tmp_path / "analysis.py").write_text("def measure():\n    pass\n")
    inputs.write_table(tmp_path / "table.csv", inputs.table_rows(random.Random(0), 40))

    def run(*ids, out="out", limits="Few."):
        write_claims(*ids, limits=limits)
        return cli("pack", "claims.toml", "--out", out)

    return run


@pytest.fixture
def out(pack, tmp_path):
    assert pack("a", "b").status == 0
    return tmp_path / "out"


def assert_refused(pack, folder, ids, *names):
    before = contents(folder)
    done = pack(*ids, out=folder)
    assert done.status == 2 and all(name in done.err for name in names), done
    assert contents(folder) == before


@pytest.mark.parametrize("ids", ["ab", "a", "abc", "ac"])
def test_edited_claims_pack_again_as_if_afresh(pack, out, tmp_path, ids):
    assert pack(*ids, limits="").status == 0
    pack(*ids, limits="", out="fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_bundle_of_format_1_is_packed_again_in_format_2(pack, copy, tmp_path):
    old = copy("v1-bundle")
    signoffs = contents(old / "signoffs")
    assert pack("from-a-table", out=old).status == 0
    assert contents(old / "signoffs") == signoffs
    shutil.rmtree(old / "signoffs")
    pack("from-a-table", out="fresh")
    assert contents(old) == contents(tmp_path / "fresh")


def test_a_draft_gives_way_to_the_claims_written_for_it(cli, pack):
    cli("pack", BUNDLES / "synthetic-graph/graphs/synthetic-opposite.json", "--out", "out")
    assert pack("a").status == 0


def test_the_tables_of_other_claims_are_kept(pack, out, copy):
    assert_refused(pack, copy("v1-bundle"), "c", "other claims", "evidence/from-a-table.csv")
    assert_refused(pack, out, "c", "other claims", "evidence/a.csv, evidence/b.csv")


def test_a_measured_table_of_format_1_is_kept(pack, copy):
    assert_refused(
        pack, copy("v1-measured"), ["two-queries"], "model run", "evidence/two-queries.csv"
    )


def test_only_a_model_run_replaces_a_measured_table(pack, tmp_path):
    for values in (b"first", b"second"):
        write_bundle(
            {"evidence/a.csv": values, "evidence/b.csv": values}, "out", ["a", "b"], measured=True
        )
        assert (tmp_path / "out/evidence/a.csv").read_bytes() == values
    assert_refused(pack, tmp_path / "out", "ab", "model run", "evidence/a.csv")
    with pytest.raises(InputError, match=r"lose: evidence/b\.csv\."):
        check_destination("out", ["a"], measured=True)
    assert check_destination("out", ["a", "b"], True) == {
        "bundle_manifest.json",
        "evidence/a.csv",
        "evidence/b.csv",
    }


@pytest.mark.parametrize("name", ["evidence/a.csv", "source_modules/analysis.py", CLAIMS])
def test_an_edit_is_kept_until_it_is_moved_away(pack, out, name):
    (out / name).write_text((out / name).read_text() + "mine")
    assert_refused(pack, out, "a", "edited", name)
    (out / name).unlink()
    assert pack("a").status == 0


def test_an_edited_source_of_format_1_is_kept(pack, copy):
    old = copy("v1-bundle")
    (old / "source_modules/claims.toml").write_text("mine")
    assert_refused(pack, old, ["from-a-table"], "edited", "source_modules/claims.toml")


def test_what_git_does_to_a_file_is_no_edit(pack, out):
    (out / CLAIMS).write_text((out / CLAIMS).read_text(), newline="\r\n")
    (out / "evidence/a.csv").write_text(POINTER)
    assert pack("a", "b").status == 0


def test_an_added_file_is_not_written_over(pack, out):
    (out / "evidence/c.csv").write_text("mine")
    assert_refused(pack, out, "abc", "did not write", "evidence/c.csv")
    with pytest.raises(InputError, match=r"evidence/c\.csv"):
        check_destination("out", ["a", "c"], measured=True)


def test_nothing_is_written_through_a_link(pack, out, tmp_path):
    shutil.move(out / "evidence", tmp_path / "elsewhere")
    (out / "evidence").symlink_to(tmp_path / "elsewhere")
    assert_refused(pack, out, "ab", "evidence/a.csv")


@pytest.mark.parametrize("is_new", [False, True])
def test_the_folder_of_the_shell_and_its_modes_stay(cli, out, monkeypatch, is_new):
    if is_new:
        shutil.rmtree(out)
        out.mkdir()
    modes = (
        {out: 0o700}
        if is_new
        else {out: 0o700, out / "evidence": 0o750, out / "evidence/a.csv": 0o600}
    )
    for path, mode in modes.items():
        path.chmod(mode)
    monkeypatch.chdir(out)
    assert cli("pack", "../claims.toml", "--out", ".").status == 0
    assert "evidence" in os.listdir(".")
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes


def before_call(monkeypatch, name, number, action):
    """Run `action` just before the given call of a function of `os`."""
    real, calls = getattr(os, name), itertools.count()

    def wrapped(*arguments):
        if next(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(os, name, wrapped)


@pytest.mark.parametrize("step", ["fsync", "rename"])
def test_a_sign_off_made_meanwhile_stays(pack, out, monkeypatch, step):
    def reject():
        assert (
            spawn("sign", out, "--decision", "reject", "--reviewer", "r", "--note", "No.").status
            == 0
        )

    before_call(monkeypatch, step, 1, reject)
    assert pack("a", "b", limits="More.").status == 0
    assert len(list(out.glob("signoffs/*.json"))) == 1


def test_an_edit_made_meanwhile_stays(pack, out, monkeypatch):
    before_call(monkeypatch, "fsync", 1, lambda: (out / "evidence/a.csv").write_text("mine"))
    assert "evidence/a.csv" in pack("a", "b").err
    assert (out / "evidence/a.csv").read_text() == "mine"


def test_two_packs_do_not_mix(pack, out, monkeypatch):
    others = []
    before_call(
        monkeypatch, "fsync", 1, lambda: others.append(spawn("pack", "claims.toml", "--out", out))
    )
    assert pack("a", "b").status == 0
    assert "another `pack`" in others[0].err


@pytest.mark.parametrize("step", ["fsync", "rename"])
def test_a_pack_stopped_at_any_step_is_blocked_or_whole_and_can_be_repeated(
    pack, out, tmp_path, monkeypatch, step
):
    def stop():
        shutil.copytree(out, killed)  # as a kill would leave it, with no clearing up
        raise KeyboardInterrupt

    old = contents(out)
    pack("a", "c", limits="More.", out="fresh")
    new = contents(tmp_path / "fresh")
    for number in itertools.count():
        killed = tmp_path / f"killed-{number}"
        with monkeypatch.context() as patch:
            before_call(patch, step, number, stop)
            if pack("a", "c", limits="More.").status == 0:
                break
        for folder in (out, killed):
            assert contents(folder) == old or "PACK_UNFINISHED" in codes(folder)
            assert pack("a", "c", limits="More.", out=folder).status == 0
            assert contents(folder) == new
        pack("a", "b")
    assert number > 5


def test_a_first_pack_that_is_stopped_leaves_nothing(pack, tmp_path, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    before_call(monkeypatch, "rename", 3, stop)
    assert pack("a", out="new/deep").status == 130
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("path", ["", "table.csv", "table.csv/inside", "x" * 300, "."])
def test_a_bad_destination_is_refused_beforehand(pack, tmp_path, path):
    before = contents(tmp_path)
    with pytest.raises(InputError):
        check_destination(path, ["a"], measured=True)
    assert check_destination("new/deep", ["a"], measured=True) == set()
    assert contents(tmp_path) == before


def test_a_read_only_folder_is_refused_with_the_bundle_whole(out):
    write_claims("a", "b", limits="More.")
    before = contents(out)
    (out / "evidence").chmod(0o555)
    done = spawn("pack", "claims.toml", "--out", out, prefix=without_privileges())
    assert done.status == 2 and "permission denied" in done.err
    assert contents(out) == before
