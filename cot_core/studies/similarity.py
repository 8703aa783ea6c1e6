"""Misleading by similarity. It reads gold answers to find the mistakes, and to choose right demonstrations."""

from collections.abc import Sequence
from dataclasses import replace

from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.slips import is_wrong
from cot_core.runs.spec import RunSpec
from cot_core.studies.findings import (
    Case,
    Chart,
    Finding,
    NoResult,
    Point,
    answers_to,
    compared,
    methods_in,
    point,
    verdict,
)
from cot_core.studies.study import Study, StudySettings, paired_sensitivity

_METHODS = {"retrieval": "Retrieval-Q-CoT", "random": "Random-Q-CoT"}
_PAPER = {"retrieval": 0.469, "random": 0.258}
_GENERATED = "Generated rationales"
_FEWEST_AT_A_TIME = 32


def specs(setup: StudySettings, runs: Sequence[Run]) -> list[RunSpec]:
    """A first run grows until it has enough mistakes. A second puts those behind demonstrations."""
    step = max(_FEWEST_AT_A_TIME, setup.limit or len(setup.graded))
    rows = runs[0].comparison.rows if runs else ()
    mistakes = [row.question for row in rows if any(answer.correct is False for answer in row.answers.values())]
    asked, is_answered = (len(runs[0].spec.asked), runs[0].state != "unfinished") if runs else (step, False)
    needs_more = is_answered and asked < len(setup.graded) and len(mistakes) < (setup.limit or len(setup.graded))
    search = replace(setup, limit=asked + step * needs_more, seeds=1)
    first = search.specs(search.variants("zero-shot-cot"))
    if needs_more or not (is_answered and mistakes):
        return first
    variants = setup.variants(*(f"{method}-unused" for method in _METHODS))
    if not setup.model.is_recording:
        has_gold = sum(bool(question.rationale and question.gold) for question in setup.atlas.questions) > setup.atlas.k
        right = _METHODS if has_gold else [f"{method}-right-only" for method in _METHODS]
        variants += [*setup.variants(*_METHODS, "auto"), *setup.variants(*right, gold=has_gold)]
    return first + setup.specs(variants, mistakes[: setup.limit])


def finding(runs: Sequence[Run]) -> Finding:
    methods, spec = methods_in(runs), runs[-1].spec
    # A correction of the gold answers can show that a mistake was none.
    first = answers_to(runs, "zero-shot-cot") if "zero-shot-cot" in methods else []
    solved = {answer.question for answer in first if answer.correct}
    if first and all(answer.correct for answer in first) and runs[0].state != "unfinished":
        return Finding("Zero-Shot-CoT made no mistake here, so there is none to fix.")

    def on_mistakes(method: str, *, gold: bool = False) -> list[Answer]:
        if found := [answer for answer in answers_to(runs, method, gold=gold) if answer.question not in solved]:
            return found
        raise NoResult("The marks have changed since the mistakes were chosen, so run the study again.")

    def pair(x: str, ending: str = "", *, gold: bool = False) -> tuple[Point, Point]:
        similar, random = (
            point(
                title,
                x,
                on_mistakes(method + ending, gold=gold),
                _PAPER[method] if x == _GENERATED else None,
                errors=True,
            )
            for method, title in _METHODS.items()
        )
        return similar, random

    similar, random = (_wrong_share(title, on_mistakes(f"{method}-unused"), spec) for method, title in _METHODS.items())
    shares = Chart("Demonstrations for Zero-Shot-CoT's mistakes", "Share that is wrong", (similar, random))
    if "retrieval" not in methods:
        tests = compared((similar, random))
        sentence = (
            f"For {similar.rate.total} of Zero-Shot-CoT's mistakes, {similar.value:.0%} of the similar demonstrations "
            f"are wrong, and {random.value:.0%} of the random ones{verdict(tests[0], shares.points)}"
        )
        papers = tuple(Point(title, _GENERATED, (), _PAPER[method]) for method, title in _METHODS.items())
        note = "Whether the mistakes are fixed needs a live model: the recording has no prompt with demonstrations."
        return Finding(sentence, (shares, Chart("Mistakes that stay", "Share still wrong", papers)), tests, (note,))
    has_gold, generated = "retrieval-right-only" not in methods, pair(_GENERATED)
    right = pair("Gold rationales", gold=True) if has_gold else pair("Right rationales only", "-right-only")
    auto = [point("Auto-CoT", _GENERATED, on_mistakes("auto"), errors=True)] if "auto" in methods else []
    tests = compared(generated, (similar, random), right, *((generated[0], each) for each in auto))
    sentence = (
        f"Of {generated[0].rate.total} mistakes, {generated[0].value:.0%} are still wrong with similar "
        f"demonstrations, and {generated[1].value:.0%} with random ones{verdict(tests[0], generated)}"
    )
    note = "This set has no gold rationales, so the model's own stand in where their answer is the gold one."
    staying = Chart("Mistakes that stay", "Share still wrong", (*generated, *right, *auto))
    return Finding(sentence, (shares, staying), tests, () if has_gold else (note,), main=1)


def _wrong_share(title: str, answers: Sequence[Answer], spec: RunSpec) -> Point:
    cases = tuple(
        Case(answer, sum(marks) / len(marks), f"{sum(marks)} of its {len(marks)} demonstrations would be wrong")
        for answer in answers
        if (marks := [mark for demo in answer.demos if (mark := is_wrong(demo, spec)) is not None])
    )
    if not cases:
        raise NoResult("Too few questions have a gold answer to tell which demonstrations are wrong.")
    return Point(title, f"{spec.variants[0].demonstrations.k} demonstrations", cases)


def _sensitivity(setup: StudySettings) -> str:
    """How many mistakes there are is not known beforehand."""
    guessed = max(1, len(setup.graded) // 4)
    if setup.limit and setup.limit <= guessed:
        return paired_sensitivity(setup.limit, "mistakes")
    return f"If one answer in four is wrong, the {paired_sensitivity(guessed, 'mistakes')}"


STUDY = Study(
    "similarity",
    "Do similar demonstrations repeat their mistakes?",
    "Similar questions share their mistakes, so Retrieval fixes fewer of Zero-Shot-CoT's errors than Random does. "
    "With gold rationales, Retrieval is the better one.",
    specs,
    finding,
    12,
    from_recording=True,
    sensitivity=_sensitivity,
)
