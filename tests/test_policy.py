import os
import shutil
import subprocess
import sys

import pytest
import yaml

from circuit_review.core.review.outcomes import ReplayStatus
from circuit_review.core.signoff.identity import own_name
from circuit_review.core.signoff.policy import POLICY_NAME, load_policy

from .support import COMMAND, ROOT, TOKEN
from .team import BUNDLE
from .test_docs import blocks


def test_verify_needs_no_flag_and_no_flag_loosens_the_policy(team):
    assert team.sign("ann").status == 0
    for flags in ([], ["--approvals", "1"]):
        done = team.verify(*flags)
        assert done.status == 1 and "needs 2 trusted approvals" in done.out
    team.sign("bob")
    done = team.verify()
    assert done.status == 0 and team.inspection().review.level_text in done.out.splitlines()[0]
    assert done.out.endswith(f"Policy {POLICY_NAME}: 2 approvals from allowed_signers\n")
    assert team.verify("--approvals", "3").status == 1


def test_check_and_sign_hold_a_bundle_to_the_policy(team, cli):
    assert cli("--check", BUNDLE).status == 0
    team.set_policy('min_level = "stable"')
    assert cli("--check", BUNDLE).status == 1
    assert cli("--check", BUNDLE, "--min-level", "pattern").status == 1
    assert "blocked bundle cannot be approved" in team.sign("ann").err
    (team.root / "lenient.toml").touch()
    assert cli("--check", BUNDLE, "--policy", "lenient.toml").status == 0


def test_strict_blocks_a_bundle_that_lacks_a_cited_file(team, cli, copy):
    (copy() / "evidence/limits.txt").unlink()
    assert cli("--check", "toy").status == 0
    team.set_policy("strict = true")
    assert cli("--check", "toy").status == 1


def test_a_wrong_name_is_caught_and_the_right_one_is_found(team):
    done = team.sign("ann", "approve", "--reviewer", "bob")
    assert done.status == 1 and "gives this key to ann, not to bob" in done.err
    assert not team.history()
    assert own_name(str(team.keys["bob"]), "allowed_signers") == "bob"
    assert own_name(str(team.keys["author"]), "allowed_signers") == ""


def test_the_policy_is_found_from_a_subfolder_and_from_outside(team, cli, home, monkeypatch):
    team.set_policy("")
    team.sign("ann")
    for folder in (team.bundle, home):
        monkeypatch.chdir(folder)
        assert cli("verify", team.bundle).status == 0
    (home / POLICY_NAME).touch()
    done = cli("verify", team.bundle)
    assert done.status == 2 and "name one with --policy" in done.err


def test_the_policy_is_found_from_a_folder_that_is_gone(team, cli, monkeypatch):
    team.set_policy('min_level = "stable"')
    os.mkdir("gone")
    monkeypatch.chdir("gone")
    (team.root / "gone").rmdir()
    assert cli("--check", team.bundle).status == 1


def test_a_folder_or_a_submodule_cannot_bring_its_own_policy(team):
    team.sign("ann")
    (team.root / "bundles" / POLICY_NAME).write_text('allowed_signers = "../allowed_signers"')
    assert team.verify().status == 1
    (team.root / "bundles/.git").touch()
    assert team.verify().status == 1


def test_a_policy_inside_a_bundle_is_never_trusted(cli, bundle, new_key, sign, monkeypatch):
    (bundle / ".git").mkdir()
    (bundle / POLICY_NAME).write_text('allowed_signers = "../allowed_signers"')
    assert sign("eve", new_key("eve")).status == 0
    (bundle.parent / "link.toml").symlink_to(bundle / POLICY_NAME)
    for named in (bundle / POLICY_NAME, "link.toml"):
        done = cli("verify", bundle, "--policy", named)
        assert done.status == 1 and "inside a bundle" in done.err
    for folder in (bundle.parent, bundle):
        monkeypatch.chdir(folder)
        done = cli("verify", bundle)
        assert done.status == 2 and "is ignored: it lies inside a bundle" in done.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("aprovals = 2", "did you mean approvals?"),
        ("Strict = true", "did you mean strict?"),
        ("[team]\napprovals = 2", '"team" is not a known key'),
        ("approvals = 0", "a whole number of 1 or more"),
        ("approvals = true", "a whole number of 1 or more"),
        ('strict = "no"', "true or false"),
        ('min_level = "high"', "a level is one of"),
        (f'min_level = "{TOKEN}"', "a level is one of"),
        ("approvals = ", "not valid TOML"),
        ('allowed_signers = "x"', "not valid TOML"),
    ],
)
def test_a_slip_is_an_error_with_its_line(team, cli, text, cause):
    team.set_policy(text)
    done = cli("--check", BUNDLE)
    assert done.status == 2 and f"{POLICY_NAME}:2: " in done.err and cause in done.err
    assert TOKEN not in done.err


def test_a_policy_that_is_absent_or_too_large_is_an_error(cli, bundle, tmp_path):
    (tmp_path / "large.toml").write_text("#" * (2 << 20))
    assert "past the limit of 1 MiB" in cli("--check", bundle, "--policy", "large.toml").err
    assert {cli("--check", bundle, "--policy", name).status for name in ("", "absent")} == {2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "approvals = 2\r\nallowed_signers = 'keys\\team'\r\n"
    (tmp_path / "p.toml").write_bytes(text.encode(encoding))
    assert load_policy("p.toml")[:2] == ("keys/team", 2)


def test_require_replay_needs_an_approver_to_have_replayed_every_claim(team):
    team.set_policy("require_replay = true")
    team.record_replay(0)
    team.record_replay(1, ReplayStatus.SAMPLED)
    assert "you have not replayed 1 claim" in team.sign("ann").out
    done = team.verify()
    assert done.status == 1 and "no approver has replayed backup in full" in done.out
    team.record_replay(1)
    team.cli("sign", BUNDLE, "--decision", "approve", "--reviewer", "bob")  # unsigned
    assert team.verify().status == 1 and team.entry("ann").needs_me
    team.sign("ann")
    assert team.verify().status == 0


def test_a_report_opens_with_what_verify_would_say(team, tmp_path):
    def report():
        assert team.cli("report", BUNDLE, "--out", "r.md").status == 0
        return (tmp_path / "r.md").read_text().partition("How to read")[0]

    assert "nobody has signed" in report()
    team.record_replay(0)
    team.sign("ann")
    team.cli("sign", BUNDLE, "--decision", "approve", "--reviewer", "bob")  # unsigned
    top = report().partition("Claim ")[0]
    assert "not verified" in top and "and has 1" in top and "2 approvals from" in top
    team.sign("bob")
    assert "verified: approved by ann, bob" in report().partition("Claim ")[0]
    assert report().count("measured it again in full") == 1

    (tmp_path / POLICY_NAME).unlink()  # with no list of signers, a record proves nothing
    assert "verified" not in report() and "measured it again in full" not in report()


def test_having_no_evidence_does_not_meet_require_replay(team, copy):
    shutil.rmtree(team.bundle)
    copy("toy", BUNDLE)
    team.set_policy("require_replay = true")
    team.sign("ann")
    done = team.verify()
    assert done.status == 1 and "there is no table to replay" in done.out


def test_a_check_without_a_policy_loads_no_parser(bundle):
    program = (
        "import sys; from circuit_review.cli.main import main;"
        f"sys.exit(main(['--check', {str(bundle)!r}]) or 'tomllib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


@pytest.mark.parametrize("service", ["github", "gitlab"])
def test_the_recipes_take_the_rules_from_the_default_branch(team, home, service):
    github, gitlab, _ = map(yaml.safe_load, blocks(ROOT / "docs/ci.md", "yaml"))
    steps = {
        "github": [step.get("run", "") for step in github["jobs"]["review"]["steps"]],
        "gitlab": gitlab["circuits"]["script"],
    }
    script = "\n".join(step for step in steps[service] if not step.startswith("pip "))
    environment = os.environ | {
        "PATH": f"{os.path.dirname(COMMAND)}:{os.environ['PATH']}",
        **dict.fromkeys(("BRANCH", "CI_DEFAULT_BRANCH"), "main"),
        **dict.fromkeys(("RUNNER_TEMP", "TMPDIR"), str(home)),
    }

    def run(commands):
        return subprocess.run(
            ["sh", "-ec", commands], env=environment, capture_output=True, text=True
        )

    set_up = f"""git init -q -b main; git add {POLICY_NAME} allowed_signers
    git -c user.name=t -c user.email=t@example.org commit -qm rules; git remote add origin ."""
    assert run(set_up).returncode == 0
    with open("allowed_signers", "a") as signers:
        signers.write(f"author {team.keys['author'].with_suffix('.pub').read_text()}")
    team.set_policy("approvals = 1")
    team.sign("author")
    team.sign("ann")
    assert team.verify().status == 0
    done = run(script)
    assert (
        done.returncode == 1
        and "2 trusted approvals of its present files, and has 1" in done.stdout
    )
    team.sign("bob")
    assert run(script).returncode == 0
