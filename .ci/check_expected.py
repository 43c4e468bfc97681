"""Holds the command line to a folder of outside data with known answers: check_expected.py FOLDER COMMAND."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

DATA, COMMAND = Path(sys.argv[1]), sys.argv[2]


def run(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)


def report(*arguments):
    done = run(*arguments, "--format", "json")
    return json.loads(done.stdout or sys.exit(done.stderr))


def close(found, expected, tolerance):
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            close(found.get(k), v, tolerance) for k, v in expected.items()
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(
            close(*each, tolerance) for each in zip(found, expected, strict=True)
        )
    if isinstance(expected, float):
        return found is not None and abs(found - expected) <= tolerance
    return found == expected


def graphs(scratch):
    for name, expected in json.loads((DATA / "graphs/expected.json").read_text()).items():
        done = run("score", DATA / "graphs" / name, "--format", "json")
        if "refused" in expected:
            yield name, done.returncode == 2 and expected["refused"] in done.stderr
            continue
        mentioned = expected.pop("mentions", "") in done.stdout
        yield (
            name,
            done.returncode == 0
            and mentioned
            and close(json.loads(done.stdout)["graphs"][0], expected, 1e-6),
        )
        if expected["replacement_score"] is not None:
            out = scratch / Path(name).stem
            run("pack", DATA / "graphs" / name, "--out", out)
            checked = report("--check", out, "--no-cache")["bundles"][0]
            owed = {finding["error_code"] for finding in checked["findings"]}
            same = close(
                checked["rows"][0]["graph"]["replacement_score"],
                expected["replacement_score"],
                2e-6,
            )
            yield f"{name}, packed", same and owed == {"INTERPRETABILITY_CAUSAL_DELTA_REQUIRED"}


def passports(scratch):
    yield "pack", run("pack", DATA / "ioi/claims.toml", "--out", scratch / "packed").returncode == 0
    rows = {
        row["replay_id"]: row
        for row in report("--check", scratch / "packed", "--no-cache")["bundles"][0]["rows"]
    }
    for name, expected in json.loads((DATA / "ioi/expected.json").read_text())["claims"].items():
        in_bundle = {
            "level": expected.pop("level_in_a_bundle"),
            "stamps": expected.pop("stamps_in_a_bundle"),
        }
        yield f"{name}, alone", close(report("passport", DATA / f"ioi/{name}.csv"), expected, 1e-4)
        yield f"{name}, packed", close(rows[name]["passport"], expected | in_bundle, 1e-4)


def experiments(scratch):
    expected = json.loads((DATA / "ioi/expected.json").read_text())
    sweep = report("experiment", "sweep", DATA / "ioi/claims.toml")
    yield "sweep", close(sweep["mean_metric"], expected["sweep_mean_metric"], 1e-3)
    yield (
        "run",
        run("experiment", "run", DATA / "ioi/claims.toml", "--out", scratch / "measured").returncode
        == 0,
    )
    for name in expected["claims"]:
        theirs, ours = (
            {row["pair_id"]: row for row in csv.DictReader(path.read_text().splitlines())}
            for path in (DATA / f"ioi/{name}.csv", scratch / f"measured/evidence/{name}.csv")
        )
        runs = next(iter(theirs.values())).keys() - {"pair_id", "split", "template"}
        worst = max(
            abs(float(row[run]) - float(ours[pair][run]))
            for pair, row in theirs.items()
            for run in runs
        )
        yield (
            f"{name}: {len(theirs) * len(runs)} values, worst difference {worst:.1e}",
            worst <= 1e-3,
        )
    yield (
        "replay of the recorded tables",
        run("experiment", "replay", scratch / "packed", "--sample", 8).returncode == 0,
    )


with tempfile.TemporaryDirectory() as folder:
    results = [each for check in (graphs, passports, experiments) for each in check(Path(folder))]
for title, holds in results:
    print("ok  " if holds else "FAIL", title)
failed = sum(not holds for _, holds in results)
print(f"expected values: {len(results) - failed} passed, {failed} failed")
sys.exit(bool(failed))
