"""GPT-2 small, and fresh pairs for it."""

import json
import runpy

from .inputs import FIXTURES

MODEL = "openai-community/gpt2"
_WORDS = runpy.run_path(str(FIXTURES / "ioi/prompts.py"))


def write_pairs(path, chance, count, splits, templates=3):
    lines = []
    for number in range(count):
        split = splits[number % len(splits)]
        template, text = chance.choice(list(_WORDS["TEMPLATES"][split].items())[:templates])
        answer, subject, stranger = chance.sample(_WORDS["NAMES"][split], 3)
        a, b = chance.sample([answer, subject], 2)
        words = {"a": a, "b": b, "thing": chance.choice(_WORDS["THINGS"])}
        pair = {
            "split": split,
            "template": template,
            "clean": text.format(s=subject, **words),
            "corrupt": text.format(s=stranger, **words),
            "answer": f" {answer}",
            "distractor": f" {subject}",
            "positions": {"S2": f"{subject}#2"},
        }
        lines.append(json.dumps(pair) + "\n")
    path.write_text("".join(lines))
    return path
