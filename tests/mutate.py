"""Breaks each rule in turn, and lists those that no test notices.

Run it as `python -m tests.mutate [--seconds N] [FILE...]`. No file is changed: each mutant is a
forked process that imports the broken source, and runs only the tests that guard that file.
"""

import argparse
import ast
import copy
import importlib
import os
import random
import signal
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parent.parent
TIME_LIMIT = 600  # for one mutant, which may loop for ever
GATES = ("gates", "pack", "packed_files", "faults", "properties", "privacy", "passport")
GUARDS = {  # the test files for each source file, with the likeliest to notice first
    "core/protocols/route/stamps.py": ("route_levels", "features"),
    "core/protocols/route/grading.py": ("route_levels", "route_notes"),
    "core/protocols/route/ladder.py": ("passport",),
    "core/protocols/circuit/stamps.py": ("circuit_levels",),
    "core/protocols/circuit/grading.py": ("circuit_levels",),
    "core/protocols/criteria.py": ("route_levels", "passport"),
    "core/protocols/grading.py": ("route_levels", "passport", "planned_pairs", "leaks"),
    "core/authoring/experiment.py": ("experiment_refusals", "prompt_faults", "replay"),
    "core/authoring/sweep.py": ("prompt_faults", "sweep"),
    "core/models/tokens.py": ("prompt_faults", "experiment_refusals", "experiments"),
    "core/review/replay.py": ("replay", "audit", "features"),
    "core/review/recorded.py": ("replay", "model_sources", "features"),
    "core/gates/*.py": GATES,
    "core/gates/plectis/*.py": GATES,
}
NAMED_BREAKS = {  # a file, its text as `ast.unparse` writes it, the broken text, and a test file
    "ignoring exclusions": (
        "core/authoring/experiment.py",
        "self.prompts.without(study.claim.exclusions)",
        "self.prompts.pairs",
        "prompt_faults",
    ),
    "sweeping excluded pairs": (
        "core/authoring/sweep.py",
        "prompts.without(exclusions)",
        "prompts.pairs",
        "prompt_faults",
    ),
    "ignoring the hub revision": (
        "core/models/loading.py",
        "revision=revision or None",
        "revision=None",
        "model_sources",
    ),
    "ignoring missing weights": (
        "core/models/loading.py",
        "if loaded['missing_keys']:",
        "if False:",
        "model_sources",
    ),
    "dropping float32": ("core/models/loading.py", "dtype=torch.float32, ", "", "model_sources"),
    "leaving TF32 on": ("core/models/precision.py", "= 'ieee'", "= 'tf32'", "model_sources"),
    "reversing the sweep's ranking": (
        "core/authoring/sweep.py",
        "reverse=True",
        "reverse=False",
        "sweep",
    ),
    "removing the metric check": (
        "core/claims/metrics.py",
        "if metric is None:",
        "metric = metric or Metric.LOGIT_DIFFERENCE\n    if False:",
        "experiment_refusals",
    ),
    "a predictable replay sample": (
        "core/review/replay.py",
        "random.SystemRandom()",
        "random.Random(0)",
        "replay",
    ),
    "ignoring skew": (
        "core/evidence/statistics.py",
        "stretch = (",
        "stretch = 0 * (",
        "false_passes",
    ),
}


class Mutant(NamedTuple):
    name: str
    path: Path | None
    source: str
    tests: tuple[str, ...]


def raises_problem(node):
    if isinstance(node, ast.Raise):
        return "NotImplementedError" not in ast.unparse(node)
    return isinstance(node, ast.Expr) and "problems.append(" in ast.unparse(node)


def mutations(node):
    """Ways to make a rule let more through, or to make it fire on less than it should."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
        yield ast.parse("yield from ()").body[0]
    elif raises_problem(node):
        yield ast.Pass()
    elif isinstance(node, ast.If) and isinstance(node.test, ast.BoolOp):
        for dropped in node.test.values:
            if not any(isinstance(part, ast.NamedExpr) for part in ast.walk(dropped)):
                kept = [value for value in node.test.values if value is not dropped]
                yield ast.If(ast.BoolOp(node.test.op, kept), node.body, node.orelse)
    elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict):
        entries = list(zip(node.value.keys, node.value.values, strict=True))
        for dropped in entries if len(entries) > 2 else ():
            keys, values = zip(*(each for each in entries if each is not dropped), strict=True)
            yield ast.Assign(node.targets, ast.Dict(list(keys), list(values)), lineno=0)


def broken_rules(path, tests):
    text = path.read_text()
    tree, lines = ast.parse(text), text.splitlines()
    for number, node in enumerate(ast.walk(tree)):
        if isinstance(node, ast.If) and lines[node.lineno - 1].endswith("# a shortcut"):
            continue  # it saves time, and no more
        for turn, replacement in enumerate(mutations(node), 1):
            changed = copy.deepcopy(tree)
            target = list(ast.walk(changed))[number]
            target.__class__, target.__dict__ = type(replacement), vars(target) | vars(replacement)
            name = f"{path.relative_to(ROOT)}:{node.lineno} (change {turn})"
            yield Mutant(name, path, ast.unparse(changed), tests)


def named_breaks():
    for name, (file, sound, broken, tests) in NAMED_BREAKS.items():
        source = ast.unparse(ast.parse((ROOT / file).read_text()))
        if sound not in source:
            sys.exit(f"{name}: {file} no longer holds `{sound}`")
        yield Mutant(name, ROOT / file, source.replace(sound, broken), (tests,))


def chosen_mutants(files):
    """The named breaks, and then the others in a seeded order, so that a short run is a fair sample."""

    def is_wanted(path):
        return not files or path in files

    others = [
        mutant
        for pattern, tests in GUARDS.items()
        for path in filter(is_wanted, sorted(ROOT.glob(pattern)))
        for mutant in broken_rules(path, tests)
    ]
    random.Random(0).shuffle(others)
    return [mutant for mutant in named_breaks() if is_wanted(mutant.path)] + others


def run_tests(mutant, scratch):
    sound_code = SourceFileLoader.get_code

    def get_code(loader, name):
        if name.startswith("circuit_review") and Path(loader.path).resolve() == mutant.path:
            return compile(mutant.source, loader.path, "exec")
        return sound_code(loader, name)

    SourceFileLoader.get_code = get_code
    signal.alarm(TIME_LIMIT)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    options = ["-x", "--tb=no", "-p", "no:cacheprovider", f"--basetemp={scratch}/tests"]
    return pytest.main([*options, *(f"{ROOT}/tests/test_{name}.py" for name in mutant.tests)])


def survives(mutant):
    with tempfile.TemporaryDirectory() as scratch:
        child = os.fork()
        if child == 0:
            status = 1
            try:
                status = run_tests(mutant, scratch)
            finally:
                os._exit(status)
        return os.waitpid(child, 0)[1] == 0


def import_libraries():
    """Once, and not in every child: it takes longer than most mutants do."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    for family in ("gpt2", "gpt_neox", "llama", "auto"):
        importlib.import_module(f"transformers.models.{family}.modeling_{family}")
    for name in ("transformers.models.auto.tokenization_auto", "networkx", "textual.app"):
        importlib.import_module(name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--seconds", type=float, default=float("inf"), help="of processor time")
    arguments = parser.parse_args()
    mutants = chosen_mutants(arguments.files)
    import_libraries()
    passing, tried, unnoticed = set(), 0, 0
    for mutant in mutants:
        if sum(os.times()[:4]) > arguments.seconds:
            break
        is_unnoticed = survives(mutant)
        unconfirmed = tuple(name for name in mutant.tests if name not in passing)
        if unconfirmed and not is_unnoticed and not survives(Mutant("", None, "", unconfirmed)):
            sys.exit(f"with no rule broken, a test of these fails: {', '.join(unconfirmed)}")
        passing.update(mutant.tests)
        tried, unnoticed = tried + 1, unnoticed + is_unnoticed
        print(f"{'UNNOTICED' if is_unnoticed else 'noticed'}: {mutant.name}", flush=True)
    print(f"{tried} of {len(mutants)} mutants were tried, and {unnoticed} went unnoticed")
    return int(unnoticed > 0)


if __name__ == "__main__":
    sys.exit(main())
