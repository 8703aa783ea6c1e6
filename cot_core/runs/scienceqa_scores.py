"""The figures that the Multimodal-CoT paper gives for ScienceQA, from one variant's answers."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean

from rapidfuzz.distance import Indel

from cot_core.methods.views import Stages
from cot_core.models.calibration import calibration_error
from cot_core.questions.question import Question
from cot_core.questions.scienceqa import Folder
from cot_core.runs.results import Answer
from cot_core.runs.statistics import Rate


def slices_of(answers: Sequence[Answer], folder: Folder) -> dict[str, Rate]:
    """The paper's, where the data says which questions belong to them."""

    def has_picture(question: Question) -> bool:
        return any(not image.option for image in question.images)

    slices: dict[str, Callable[[Question], bool]] = {
        "NAT": lambda question: folder.subject_of(question.id) == "natural science",
        "SOC": lambda question: folder.subject_of(question.id) == "social science",
        "LAN": lambda question: folder.subject_of(question.id) == "language science",
        "TXT": lambda question: bool(question.context),
        "IMG": has_picture,
        "NO": lambda question: not (question.context or has_picture(question)),
        "G1-6": lambda question: folder.grade_of(question.id) in range(7),
        "G7-12": lambda question: (folder.grade_of(question.id) or 0) >= 7,
    }
    marks = {name: [each.correct for each in answers if has(each.question)] for name, has in slices.items()}
    return {name: Rate(found.count(True), len(found)) for name, found in marks.items() if found}


def probabilities_of(answer: Answer) -> tuple[float, ...]:
    return view.probabilities if isinstance(view := answer.solution.view, Stages) else ()


def calibration_error_of(answers: Sequence[Answer]) -> float | None:
    weighed = [answer for answer in answers if probabilities_of(answer)]
    confidences = [max(probabilities_of(answer)) for answer in weighed]
    return calibration_error(confidences, [bool(answer.correct) for answer in weighed]) if weighed else None


def mean_rouge_l(answers: Sequence[Answer]) -> float | None:
    """Of the rationales, over the questions that have a solution."""
    scores = [rouge_l(each.rationale, each.question.rationale) for each in answers if each.question.rationale]
    return fmean(scores) if scores else None


def rouge_l(written: str, reference: str) -> float:
    """The F1 of the longest common subsequence of words, which is their normalised Indel similarity."""
    ours, theirs = (re.findall(r"\w+", text.casefold()) for text in (written, reference))
    return Indel.normalized_similarity(ours, theirs)
