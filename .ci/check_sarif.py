"""Validates a report of blocked and unusable bundles: check_sarif.py SCHEMA COMMAND."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema

done = subprocess.run(
    [sys.argv[2], "--check", "fixtures/bundles", "docs", "--format", "sarif"], capture_output=True
)
report = json.loads(done.stdout)
jsonschema.validate(
    report, json.loads(Path(sys.argv[1]).read_text()), format_checker=jsonschema.FormatChecker()
)
assert report["runs"][0]["results"], "an empty report would show nothing"
print(f"SARIF: {len(report['runs'][0]['results'])} results are valid")
