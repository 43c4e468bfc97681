"""`circuit-review experiment`: each step is a command of its own, with its own help."""

import argparse

from circuit_review.core.errors import ReviewError

from ...arguments import Arguments, Parser
from .. import STEPS


def parser() -> Parser:
    about = "Measure claims on a real model. This needs the `model` extra.\n\nsteps (each has --help):\n"
    examples = (
        "sweep claims.toml",
        "run claims.toml --out my-bundle",
        "replay my-bundle --sample 8",
    )
    parser = Parser(
        "experiment",
        "\n".join(f"circuit-review experiment {each}" for each in examples),
        about + "\n".join(f"  {name:<8}{summary}" for name, summary in STEPS.items()),
        usage="circuit-review experiment STEP ...",
    )
    parser.add_argument("step", choices=list(STEPS), metavar="STEP", help=argparse.SUPPRESS)
    return parser


def step_parser(step: str, example: str) -> Parser:
    parser = Parser(
        f"experiment {step}",
        f"circuit-review experiment {step} {example}",
        STEPS[step].capitalize() + ".",
    )
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    raise ReviewError(
        f"the step goes straight after `experiment`, as in `experiment {arguments.step} --help`"
    )
