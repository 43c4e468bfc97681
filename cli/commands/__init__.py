"""One module for each command, with `parser()` and `run(arguments)`. `review` serves when none is named."""

COMMANDS = {
    "sign": "approve or reject a bundle",
    "verify": "check that trusted reviewers approve these very bytes",
    "explain": "say what a finding's code means, and how to fix it",
    "compare": "show what two circuits share, and what each has alone",
    "score": "recompute the scores of attribution graphs",
    "passport": "grade the evidence in a table, a summary or a bundle",
    "lab": "see how patching results mislead, on a made-up system",
    "init": "write a commented claims.toml",
    "freeze": "print each claim's digest, to fix it before measuring",
    "pack": "build a bundle from graph files or a claims.toml",
    "experiment": "sweep, run or replay interventions on a real model",
}
