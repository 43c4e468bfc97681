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

# The commands, and the output that is shown right below them, if any.
SHELL_EXAMPLE = re.compile(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
END_OF_EXAMPLE = "end-of-example"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run(interpreter, program, folder):
    done = subprocess.run(
        [*interpreter, "-c", program],
        cwd=folder,
        env=os.environ | {"PATH": f"{os.path.dirname(COMMAND)}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def single_spaced(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    folder = tmp_path / "work"
    shutil.copytree(BUNDLES, folder / "fixtures/bundles")
    if page.name == "walkthrough.md":
        # Its audit needs a model, and makes the same bundle as this example.
        shutil.copytree(BUNDLES / "gpt2-26-heads", folder / "bundles/26-heads")
    run([sys.executable], "\n".join(blocks(page, "python")), folder)

    examples = SHELL_EXAMPLE.findall(page.read_text())
    script = "".join(f"{commands}echo {END_OF_EXAMPLE}\n" for commands, _ in examples)
    outputs = run(["sh", "-e"], script, folder).split(END_OF_EXAMPLE)[:-1]
    for (_, shown), output in zip(examples, outputs, strict=True):
        for piece in re.split(r"[\n…]", shown):
            assert single_spaced(piece) in single_spaced(output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(cli, page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file()
        if anchor:
            assert anchor in anchors(target)
    steps = [("experiment", step) for step in ("tokens", "sweep", "run", "replay")]
    helps = "".join(cli(*command, "--help").out for command in [(), *zip(COMMANDS), *steps])
    for command in re.findall(r"circuit-review [^`\n]*", page.read_text()):
        assert all(option in helps for option in re.findall(r"--[a-z-]+", command))


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme
    ] == []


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
