"""Runs the examples of docs/python.md that download a model, in a scratch folder."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

examples = re.findall(r"```py\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL)
assert examples, "the page has no such example"
with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "fixtures").symlink_to(Path("fixtures").resolve())
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=scratch, check=True)
print("the notebook example runs")
