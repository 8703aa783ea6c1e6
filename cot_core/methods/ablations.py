"""Wei et al.'s three ablations of Manual-CoT. Each keeps one thing that a rationale might be good for."""

import re
from functools import partial

from cot_core.demos.demo import Demo
from cot_core.methods.method import Method, with_written

_EQUATION = re.compile(r"[(\d][\d.,()+\-*/×÷x ]{0,200}= ?-?\d+(?:[.,]\d+)*")


def equations(demo: Demo) -> str:
    return ", ".join(_EQUATION.findall(demo.rationale))


def equation_only(demo: Demo) -> str:
    return f"{equations(demo)}. The answer is {demo.answer}.".removeprefix(". ")


def dots_only(demo: Demo) -> str:
    """As many dots as the equations have characters: the same room to compute, with nothing in it."""
    return f"{'.' * len(equations(demo) or demo.rationale)} The answer is {demo.answer}."


def rationale_after(demo: Demo) -> str:
    return f"The answer is {demo.answer}. {demo.rationale}"


METHODS = (
    Method(
        "equation-only",
        "Equation only",
        "Manual-CoT with the equations and without the words.",
        80,
        partial(with_written, style=equation_only),
        answer_types=("number",),
    ),
    Method(
        "dots-only",
        "Dots only",
        "Manual-CoT with dots in place of the steps.",
        81,
        partial(with_written, style=dots_only),
    ),
    Method(
        "rationale-after",
        "Rationale after",
        "Manual-CoT with the steps after the answer, where they cannot help it.",
        82,
        partial(with_written, style=rationale_after, answer_first=True),
    ),
)
