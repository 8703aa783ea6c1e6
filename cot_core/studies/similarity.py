"""Misleading by similarity. It reads gold answers to find the mistakes, and to mend the demonstrations."""

from statistics import fmean

from cot_core.answers.grading import is_right
from cot_core.errors import InputError
from cot_core.runs.results import Answer
from cot_core.studies.findings import Case, Chart, Finding, Point, answered, tested, verdict
from cot_core.studies.study import Stages, Study, StudySettings, paired_sensitivity

_METHODS = {"Retrieval-Q-CoT": "retrieval", "Random-Q-CoT": "random"}
_PAPER = {"Retrieval-Q-CoT": 0.469, "Random-Q-CoT": 0.258}
_GENERATED = "Generated rationales"


def conduct(setup: StudySettings) -> Stages[Finding]:
    mistakes = yield from _mistakes(setup)
    if not mistakes:
        return Finding("Zero-Shot-CoT made no mistake here, so there is none to mend.", ())
    questions, shares = [answer.question for answer in mistakes], []
    for title, method in _METHODS.items():
        chosen = answered((yield from setup.answers(f"{method}-unused", questions)))
        cases = [_wrong_share(setup, answer) for answer in chosen]
        shares.append(Point(title, f"{setup.atlas.k} demonstrations", tuple(filter(None, cases))))
    if not all(point.cases for point in shares):
        raise InputError("Too few questions have a gold answer to tell which demonstrations are wrong.")
    charts = [Chart("Demonstrations for Zero-Shot-CoT's mistakes", "Share that is wrong", tuple(shares))]
    sentence = (
        f"For {len(mistakes)} of Zero-Shot-CoT's mistakes, {shares[0].value:.0%} of the similar demonstrations are "
        f"wrong, and {shares[1].value:.0%} of the random ones{verdict(*shares)}"
    )
    details = f"Wrong demonstrations, similar minus random: {tested(*shares)}."
    notes: tuple[str, ...]
    if setup.model.is_recording:
        still_wrong = [Point(title, _GENERATED, (), _PAPER[title]) for title in _METHODS]
        notes = (
            "Whether the mistakes are mended needs a live model: the recording has no prompt with demonstrations.",
        )
    else:
        has_gold = sum(bool(question.rationale and question.gold) for question in setup.atlas.questions) > setup.atlas.k
        gold = "Gold rationales" if has_gold else "Right rationales only"
        still_wrong = []
        for kind, ending in ((_GENERATED, ""), (gold, "" if has_gold else "-right-only")):
            for title, method in _METHODS.items():
                answers = yield from setup.answers(method + ending, questions, gold=has_gold and kind == gold)
                wrong = tuple(Case(answer, float(not answer.correct)) for answer in answered(answers))
                still_wrong.append(Point(title, kind, wrong, _PAPER[title] if kind == _GENERATED else None))
        auto = answered((yield from setup.answers("auto", questions)))
        still_wrong.append(Point("Auto-CoT", _GENERATED, tuple(Case(each, float(not each.correct)) for each in auto)))
        sentence = (
            f"Of {len(mistakes)} mistakes, {still_wrong[0].value:.0%} are still wrong behind similar demonstrations, "
            f"and {still_wrong[1].value:.0%} behind random ones{verdict(*still_wrong[:2])}"
        )
        details += (
            f" Still wrong, Retrieval minus Random: {tested(*still_wrong[:2])}. With {gold.lower()}: "
            f"{tested(*still_wrong[2:4])}. Retrieval minus Auto-CoT: {tested(still_wrong[0], still_wrong[4])}."
        )
        stand_in = "This set has no gold rationales, so the model's own stand in where their answer is the gold one."
        notes = () if has_gold else (stand_in,)
    charts.append(Chart("Mistakes that stay", "Share still wrong", tuple(still_wrong)))
    return Finding(sentence, tuple(charts), notes, details=details, main=0 if setup.model.is_recording else 1)


def _mistakes(setup: StudySettings) -> Stages[list[Answer]]:
    """The first in the order of the draw. No more questions are asked than it takes to find them."""
    found: list[Answer] = []
    step = max(32, setup.limit or len(setup.graded))
    for start in range(0, len(setup.graded), step):
        questions = [setup.atlas.questions[at] for at in setup.graded[start : start + step]]
        answers = yield from setup.answers("zero-shot-cot", questions, seeds=1)
        found += [answer for answer in answered(answers) if not answer.correct]
        if setup.limit and len(found) >= setup.limit:
            break
    return found[: setup.limit]


def _wrong_share(setup: StudySettings, answer: Answer) -> Case | None:
    placed = ((demo, demo.position) for demo in answer.demos if demo.position is not None)
    marks = [mark for demo, at in placed if (mark := is_right(demo.answer, setup.atlas.questions[at])) is not None]
    if not marks:
        return None
    return Case(answer, 1 - fmean(marks), f"{marks.count(False)} of its {len(marks)} demonstrations would be wrong")


def _sensitivity(setup: StudySettings) -> str:
    """How many mistakes there are is not known beforehand."""
    guessed = max(1, len(setup.graded) // 4)
    if setup.limit and setup.limit <= guessed:
        return paired_sensitivity(setup.limit, "mistakes")
    return f"If one answer in four is wrong, the {paired_sensitivity(guessed, 'mistakes')}"


STUDY = Study(
    "similarity",
    "Misleading by similarity",
    "Similar questions share their mistakes, so Retrieval mends fewer of Zero-Shot-CoT's errors than Random does. "
    "With gold rationales, Retrieval is the better one.",
    conduct,
    12,
    from_recording=True,
    sensitivity=_sensitivity,
)
