"""The entry point: picks a command, and turns failures into messages and exit codes."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

from circuit_review.core.errors import RefusedError, ReviewError, os_cause
from circuit_review.core.workers import FORKS

from .commands import command_words
from .output import complain


def main(arguments: list[str]) -> int:
    words = command_words(arguments)
    try:
        # Only the chosen command is imported: a small check takes less time than importing the rest would.
        command = import_module(f".commands.{'.'.join(words) or 'review'}", __package__)
        return int(command.run(command.parser().parse_intermixed_args(arguments[len(words) :])))
    except SystemExit as stop:  # argparse, after --help or a usage error
        return int(stop.code or 0)
    except ReviewError as error:
        complain(str(error))
        return 1 if isinstance(error, RefusedError) else 2
    except KeyboardInterrupt:
        complain("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except MemoryError:
        complain("this needs more memory than is available")
    except OSError as error:
        complain(os_cause(error))
    return 2


def launch() -> None:
    # Parsed JSON has no cycles, and searching it for them costs more than parsing it.
    gc.set_threshold(2_000_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-made files are cleared
    status = main(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    if not FORKS:  # spawned workers leave semaphores that only an ordinary exit clears
        sys.exit(status)
    # Without freeing a large bundle object by object, or waiting for an abandoned thread.
    os._exit(status)
