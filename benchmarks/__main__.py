import argparse
import os
import random
import sys
import tempfile
from pathlib import Path

from . import audits, bundles, circuits, console, evidence, experiments, features, rounds, shapes

PARTS = {
    "check": bundles.run,
    "evidence": evidence.run,
    "console": console.run,
    "circuits": circuits.run,
    "rounds": rounds.run,
    "experiments": experiments.run,
    "features": features.run,
    "audits": audits.run,
    "shapes": shapes.run,
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Time every feature, beside the peers given."
)
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--reference", type=Path, metavar="DIR", help="a checkout of wcook04/plectis")
parser.add_argument(
    "--neuronpedia", type=Path, metavar="FILE", help="its score.worker.ts, compiled to JavaScript"
)
parser.add_argument(
    "--transformer-lens", metavar="PYTHON", help="an interpreter that has transformer_lens"
)
parser.add_argument(
    "--circuit-tracer", metavar="PYTHON", help="an interpreter that has circuit_tracer"
)
parser.add_argument(
    "--circuit", type=Path, metavar="FILE", help="EAP-IG's JSON for GPT-2 small, with all scores"
)
parser.add_argument("--eap-ig", type=Path, metavar="DIR", help="a checkout of hannamw/EAP-IG")
parser.add_argument(
    "--auto-circuit", type=Path, metavar="DIR", help="a checkout of UFO-101/auto-circuit"
)
parser.add_argument(
    "--peer-python", metavar="PYTHON", default=sys.executable, help="an interpreter for those two"
)
parser.add_argument(
    "--earlier", metavar="COMMAND", help="the circuit-review of an earlier release, for routes"
)
parser.add_argument("--device", help="an accelerator, such as cuda, for the part `shapes`")
parser.add_argument(
    "--shapes", nargs="+", metavar="NAME", help="some of those in networks.py (default: all)"
)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--runs", type=int, default=5, help="of each timing; the median is reported")
options = parser.parse_args()

os.environ.setdefault(
    "HF_HOME", os.path.join(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")
)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
print(f"seed {options.seed}, {os.cpu_count()} cores")
for name in options.only:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"XDG_CACHE_HOME": f"{scratch}/cache", "XDG_STATE_HOME": f"{scratch}/state"}
        print(f"\n{name}")
        PARTS[name](options, Path(scratch), random.Random(options.seed))
