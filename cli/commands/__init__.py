"""One module for each command, with `parser()` and `run(arguments)`. `review` serves when none is named."""

JOBS = {
    "to test a claim": {
        "audit": "test whether a whole circuit carries a task, on its model",
        "experiment": "sweep, run or replay interventions on a real model",
        "init": "write a commented claims.toml",
        "freeze": "print each claim's digest, to fix it before measuring",
        "pack": "build a bundle from graph files or a claims.toml",
    },
    "to read evidence": {
        "passport": "grade the evidence in a table, a summary or a bundle",
        "score": "recompute the scores of attribution graphs",
        "compare": "show what two circuits share, and what each has alone",
        "explain": "say what a finding's code means, and how to fix it",
        "lab": "see how patching results mislead, on a made-up system",
    },
    "to review a bundle": {
        "sign": "approve or reject a bundle",
        "reply": "answer a rejection",
        "diff": "show how the claims of two bundles differ",
        "verify": "check that trusted reviewers approve a bundle as it now is",
        "report": "write one page about bundles, for a reader without this tool",
    },
}
COMMANDS = {name: summary for job in JOBS.values() for name, summary in job.items()}
STEPS = {
    "tokens": "show which token each position picks",
    "sweep": "patch every head, block and layer, to find candidates",
    "run": "freeze the claims, measure both splits, and pack a bundle",
    "replay": "measure a bundle's claims again; exit 1 if a recorded value differs",
}


def command_words(arguments: list[str]) -> list[str]:
    """The leading arguments that name a command, or a step of `experiment`."""
    if arguments[:1] == ["experiment"] and arguments[1:] and arguments[1] in STEPS:
        return arguments[:2]
    return arguments[:1] if arguments and arguments[0] in COMMANDS else []
