"""A made-up system with two mediators, A and B, that shows how a patching result misleads."""

from typing import NamedTuple

from ..passport import Passport
from .summary import summary_passport


class Lab(NamedTuple):
    interaction: float = 0.0
    backup: float = 0.0
    magnitude: float = 1.0
    bypass: float = 0.0
    weight_a: float = 0.6
    weight_b: float = 0.4

    def output(self, a: float, b: float) -> float:
        return self.weight_a * a + self.weight_b * b + self.interaction * a * b

    def runs(self) -> dict[str, float]:
        patched = self.magnitude
        return {
            "clean": self.output(1, 1),
            "corrupt": self.output(0, 0),
            "patch A": self.output(patched, 0),
            "patch B": self.output(0, patched),
            "patch both": self.output(patched, patched),
            "ablate A": self.output(0, 1 + self.backup),
            "ablate B": self.output(1, 0),
            "ablate both": self.output(0, 0),
        }

    def passport(self) -> Passport:
        """The claim that A acts through one receiver. Raises `InputError` when clean equals corrupt."""
        runs = self.runs()
        summary = {
            "clean": runs["clean"],
            "corrupt": runs["corrupt"],
            "patch_candidate": runs["patch A"],
            "ablate_candidate": runs["ablate A"],
            "patch_rival": runs["patch B"],
            "patch_joint": runs["patch both"],
            "route_blocked_patch": runs["corrupt"]
            + self.bypass * (runs["patch A"] - runs["corrupt"]),
        }
        return summary_passport(summary, "the lab")

    def nudged(self, knob: str, steps: int) -> Lab:
        low, high, step = KNOBS[knob]
        return self._replace(
            **{knob: round(min(max(getattr(self, knob) + steps * step, low), high), 2) + 0.0}
        )


KNOBS = {  # lowest, highest, step
    "interaction": (-2.0, 2.0, 0.1),
    "backup": (0.0, 2.0, 0.1),
    "magnitude": (0.0, 5.0, 0.25),
    "bypass": (0.0, 1.0, 0.05),
    "weight_a": (0.0, 2.0, 0.05),
    "weight_b": (0.0, 2.0, 0.05),
}
PRESETS = {
    "OR gate": (
        Lab(interaction=-1.0, weight_a=1.0, weight_b=1.0),
        "Either mediator is enough, so patching A restores everything,",
        "yet ablating A costs nothing. Noising alone would miss A.",
    ),
    "AND gate": (
        Lab(interaction=1.0, weight_a=0.0, weight_b=0.0),
        "Both mediators are needed, so ablating A loses everything,",
        "yet patching A restores nothing. Denoising alone would miss A.",
    ),
    "backup hides necessity": (
        Lab(backup=1.5),
        "A does most of the work, but B grows when A is ablated.",
        "The output holds, and A looks unnecessary.",
    ),
    "oversized patch": (
        Lab(magnitude=4.0, weight_a=0.15, weight_b=0.85),
        "A matters little, but a patch of four times its natural size",
        "earns it a high grade. Leverage is not a route that is used.",
    ),
}
