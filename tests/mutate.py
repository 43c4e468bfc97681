"""Breaks each gate rule in turn, in a copy of the package, and lists those that no test notices.

Run it as `python -m tests.mutate [FILE...]`.
"""

import ast
import copy
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parent.parent
RULES = [
    *sorted(ROOT.glob("core/gates/*.py")),
    ROOT / "core/passport/claim.py",
    ROOT / "core/passport/levels.py",
]
TESTS = [
    f"tests/test_{name}.py"
    for name in ("gates", "pack", "passport", "faults", "properties", "privacy")
]


def mutations(node):
    """Ways to make a rule let more through, or to make it fire on less than it should."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
        yield ast.parse("yield from ()").body[0]
    elif isinstance(node, ast.Raise) or (
        isinstance(node, ast.Expr) and "problems.append(" in ast.unparse(node)
    ):
        yield ast.Pass()
    elif isinstance(node, ast.If) and isinstance(node.test, ast.BoolOp):
        for dropped in node.test.values:
            if not any(isinstance(part, ast.NamedExpr) for part in ast.walk(dropped)):
                kept = [value for value in node.test.values if value is not dropped]
                yield ast.If(ast.BoolOp(node.test.op, kept), node.body, node.orelse)
    elif (
        isinstance(node, ast.Assign)
        and isinstance(table := node.value, ast.Dict)
        and len(table.keys) > 2
    ):
        for dropped in range(len(table.keys)):
            keys, values = (
                each[:dropped] + each[dropped + 1 :] for each in (table.keys, table.values)
            )
            yield ast.Assign(node.targets, ast.Dict(keys, values), lineno=0)


def mutants(path):
    tree, lines = ast.parse(path.read_text()), path.read_text().splitlines()
    for number, node in enumerate(ast.walk(tree)):
        if isinstance(node, ast.If) and lines[node.lineno - 1].endswith(
            "# a shortcut"
        ):  # it saves time, and no more
            continue
        for turn, replacement in enumerate(mutations(node), 1):
            changed = copy.deepcopy(tree)
            target = list(ast.walk(changed))[number]
            target.__class__, target.__dict__ = type(replacement), vars(target) | vars(replacement)
            yield path.relative_to(ROOT), f"{node.lineno} (change {turn})", ast.unparse(changed)


def survives(mutant):
    path, place, source = mutant
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "circuit_review")
        for folder in ("core", "cli", "tui", "negative_cases", "fixtures"):
            shutil.copytree(ROOT / folder, package / folder)
        (package / "__init__.py").touch()
        (package / path).write_text(source)
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-xq",
            "-p",
            "no:cacheprovider",
            f"--basetemp={scratch}/tmp",
            *TESTS,
        ]
        status = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"PYTHONPATH": scratch}, capture_output=True
        ).returncode
    if status == 0 and place:
        print(f"unnoticed: {path}:{place}", flush=True)
    return status == 0


if __name__ == "__main__":
    if not survives(("core/py.typed", "", "")):
        sys.exit("the tests fail with no rule broken")
    broken = [
        mutant
        for path in [Path(name).resolve() for name in sys.argv[1:]] or RULES
        for mutant in mutants(path)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        unnoticed = sum(pool.map(survives, broken))
    print(f"{len(broken) - unnoticed} of {len(broken)} broken rules were noticed")
    sys.exit(bool(unnoticed))
