"""Writes pairs.jsonl. The templates and word lists are model-written.

The corrupt prompt puts a third name where the subject is repeated. That removes the cue without reversing the answer.
"""

import json
import random
from pathlib import Path

TEMPLATES = {
    "discovery": {
        "lunch": "After {a} and {b} finished lunch, {s} passed the {thing} to",
        "station": "While {a} and {b} waited at the station, {s} offered a {thing} to",
        "garden": "Yesterday {a} and {b} worked in the garden, and {s} lent a {thing} to",
    },
    "holdout": {
        "library": "Once {a} and {b} had left the library, {s} showed the {thing} to",
        "picnic": "Because {a} and {b} were planning a picnic, {s} brought a {thing} to",
        "concert": "Before {a} and {b} went to the concert, {s} sent a {thing} to",
    },
}
NAMES = {
    "discovery": ["Alice", "Peter", "Helen", "Simon", "Grace", "Henry", "Emma", "Oliver"],
    "holdout": ["Rachel", "George", "Susan", "Martin", "Julia", "Frank", "Clara", "Victor"],
}
THINGS = ["map", "pen", "ticket", "basket", "letter", "towel"]


def pairs():
    chance = random.Random(0)
    for split, templates in TEMPLATES.items():
        for template, text in templates.items():
            for number in range(12):
                answer, subject, stranger = chance.sample(NAMES[split], 3)
                a, b = (answer, subject) if number % 2 else (subject, answer)
                words = {"a": a, "b": b, "thing": THINGS[number // 2]}
                yield {
                    "pair_id": f"{template}-{number:02}",
                    "split": split,
                    "template": template,
                    "order": "answer-first" if number % 2 else "subject-first",
                    "clean": text.format(s=subject, **words),
                    "corrupt": text.format(s=stranger, **words),
                    "answer": f" {answer}",
                    "distractor": f" {subject}",
                }


if __name__ == "__main__":
    Path(__file__).with_name("pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs()))
