"""The console on a pseudo-terminal of 80 x 24."""

from . import inputs
from .measure import COMMAND, Cost, show
from .screens import show_first_frame, show_idle, show_keys
from .terminal import DOWN, Terminal


def run(options, scratch, chance):
    small, large = (
        inputs.bundle(scratch / f"{rows}-rows", chance, rows=rows) for rows in (6, 5000)
    )
    graphs = {
        links: inputs.graph(scratch / f"{links}.json", chance, n, links)
        for n, links in ((1200, 35_000), (5000, 500_000))
    }
    for number in range(1000):
        inputs.bundle(scratch / f"queue/{number:04}", chance)
    queue = [scratch / "queue", "--no-cache"]

    for title, arguments, sign in (
        ("6 rows", [small], "It claims a path"),
        ("5,000 rows", [large], "It claims a path"),
        ("routes with passports", [inputs.FIXTURES / "bundles/gpt2-ioi"], "doubt"),
        ("a queue of 1,000", queue, "PASS"),
        ("a graph of 35,000 links", [graphs[35_000]], "What drives it"),
        ("a graph of 500,000 links", [graphs[500_000]], "What drives it"),
        ("the lab", ["lab"], "interaction"),
    ):
        show_first_frame(options.runs, title, arguments, sign)

    with Terminal(COMMAND, large) as terminal:
        terminal.wait_for("It claims a path")
        for tab, name in (("1", "claim"), ("2", "gates"), ("3", "graph"), ("5", "fields")):
            terminal.press(tab)
            show_keys(f"cursor key, 5,000 rows, {name} tab", terminal, DOWN)
        show_idle("a bundle", terminal)
    with Terminal(COMMAND, inputs.FIXTURES / "bundles/gpt2-ioi") as terminal:
        terminal.wait_for("doubt")
        show_keys("cursor key, claims of routes", terminal, b"j", b"j", b"k", b"k")
        terminal.press("4")
        show_keys("cursor key, passports", terminal, b"j", b"j", b"k", b"k")
    with Terminal(COMMAND, "lab") as terminal:
        terminal.wait_for("interaction")
        show_keys("changing a setting in the lab", terminal, b"l", b"h")
    with Terminal(COMMAND, *queue) as terminal:
        terminal.wait_for("PASS")
        show_keys("cursor key, queue while it fills", terminal, DOWN, count=10, quiet=0.005)
        show(
            "the queue of 1,000 is full",
            Cost(terminal.wait_for("1,000 need me") - terminal.started),
        )
        show_keys("cursor key, full queue", terminal, DOWN)
        show_idle("a queue of 1,000", terminal)
    with Terminal(COMMAND, graphs[500_000]) as terminal:
        terminal.wait_for("What drives it")
        for tab, name in enumerate(("overview", "map", "neighbours", "paths"), 1):
            if tab > 1:
                show_keys(f"  opening {name}", terminal, str(tab), count=1)
            show_keys(f"cursor key, 500,000 links, {name}", terminal, DOWN)
        show_keys("  pinning and unpinning a node", terminal, b"p")
        show_keys("  moving down and pinning, up to 30 pins", terminal, DOWN + b"p", count=30)
