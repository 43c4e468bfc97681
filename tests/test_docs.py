"""The manual's examples run, and what it lists is what exists."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from circuit_review.cli.commands import COMMANDS
from circuit_review.core import api

from .support import BUNDLES, COMMAND, ROOT

PAGES = sorted([ROOT / "README.md", ROOT / "fixtures/README.md", *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(BUNDLES, tmp_path / "fixtures/bundles")
    environment = os.environ | {"PATH": f"{os.path.dirname(COMMAND)}:{os.environ['PATH']}"}
    for interpreter, language in ((["sh", "-e"], "sh"), ([sys.executable], "python")):
        done = subprocess.run(
            [*interpreter, "-c", "\n".join(blocks(page, language))],
            env=environment,
            capture_output=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(cli, page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-")
                for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]
    steps = [("experiment", step) for step in ("tokens", "sweep", "run", "replay")]
    helps = "".join(cli(*command, "--help").out for command in [(), *zip(COMMANDS), *steps])
    for command in re.findall(r"circuit-review [^`\n]*", page.read_text()):
        assert all(option in helps for option in re.findall(r"--[a-z-]+", command))


def test_the_tables_of_codes_and_fields_are_complete(cli):
    assert (ROOT / "docs/codes.md").read_text().endswith(cli("explain", "--format", "markdown").out)
    assert "weight 0" in cli("explain", "interpretability_graph_path_required").out
    formats = (ROOT / "docs/plectis.md").read_text()
    assert len(api.REQUIRED_REPLAY_FIELDS) == 29 and all(
        f"`{name}`" in formats for name in api.REQUIRED_REPLAY_FIELDS
    )


def test_the_hook_checks_the_bundles_and_the_recipes_parse(cli, copy):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    github, gitlab, pre_commit = map(yaml.safe_load, blocks(ROOT / "docs/ci.md", "yaml"))
    assert all("--check" in str(recipe) and "verify" in str(recipe) for recipe in (github, gitlab))
    copy("broken-path", "bundles/one")
    assert cli(*hook["entry"].split()[1:], *pre_commit["repos"][0]["hooks"][0]["args"]).status == 1
