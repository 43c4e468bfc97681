"""Prints each dependency, pinned at its lower bound."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for text in project["dependencies"] + project["optional-dependencies"]["model"]:
    requirement = Requirement(text)
    (bound,) = (each.version for each in requirement.specifier if each.operator == ">=")
    print(f"{requirement.name}=={bound}")
