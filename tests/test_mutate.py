"""The mutation run is too slow for CI, so only this keeps its named breaks in step with the code."""

from .mutate import NAMED_BREAKS, named_breaks


def test_every_named_break_still_applies_and_compiles():
    mutants = list(named_breaks())
    assert len(mutants) == len(NAMED_BREAKS)
    for mutant in mutants:
        compile(mutant.source, mutant.name, "exec")
