"""The default vision model's two stages on real pictures, beside the plain model's direct answer.

    python bench/real_pictures.py [--pilot] [--model ADAPTER] [--rationales FILE] [charts|photos|scienceqa]...

The pilot is the first half of the charts and photographs, and 150 of ScienceQA's val questions that the adapter
did not train on. The report is the second half, and 500 test questions. A chart's question is asked as a user would
type it, so neither model is told what kind of answer is wanted. It continues from the cache after an interruption.
"""

import json
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from workload import data

import cot_core
from cot_core import Question
from cot_core.answers.grading import is_right
from cot_core.models import runner
from cot_core.models.vision.adapter import UNTUNED_VISION_MODEL, VISION_MODEL
from cot_core.prompts.chain import Chain
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompt import closing_prompt
from cot_core.prompts.prompter import Prompter
from cot_core.prompts.stages import first_stage
from cot_core.questions.scienceqa import Folder
from cot_core.runs.rereading import restated
from cot_core.runs.results import Answer
from cot_core.runs.statistics import Rate, Scores, differences

SETS, TOLERANCE = ("charts", "photos", "scienceqa"), 0.05
_KINDS = {"number": r"\D{0,2}\d[\d.,:/ ]*%?", "yes_no": r"(?i)yes|no"}


def questions_of(name: str, is_pilot: bool) -> Sequence[Question]:
    if name == "scienceqa":
        folder = Folder(data(name))
        return Random(0).sample(folder.questions("val")[::3], 150) if is_pilot else folder.questions("test")[:500]
    whole = cot_core.read_questions(data(name)).questions
    return whole[: len(whole) // 2] if is_pilot else whole[len(whole) // 2 :]


def as_typed(question: Question) -> Question:
    return question if question.choices else replace(question.without_gold(), answer_type="text")


def in_two_stages(questions: Sequence[Question], model: str) -> list[Answer]:
    variant = cot_core.Variant("two-stage", "two-stage", cot_core.ModelSpec(model))
    spec = cot_core.RunSpec(cot_core.QuestionSet("Real pictures", tuple(map(as_typed, questions))), None, [variant])
    by_id = {each.question.id: each for each in cot_core.run(spec).comparison.answers(variant.name)}
    return [by_id[question.id] for question in questions]


def directly(questions: Sequence[Question]) -> list[Chain]:
    model = cot_core.open_model(UNTUNED_VISION_MODEL)
    asking = (
        Prompter(model, gallery=Gallery.of(each)).ask(closing_prompt(first_stage(each, model), each, ""), each)
        for each in map(as_typed, questions)
    )
    found = runner.last(runner.run(asking)).results
    return [found[at] for at in range(len(questions))]


def marks(chains: Sequence[Chain], questions: Sequence[Question], *, exact_years: bool = False) -> list[bool]:
    """ChartQA's rule lets a year be off by 5% too, which is any year on the chart."""
    found = []
    for chain, question in zip(chains, questions, strict=True):
        if chain.error:
            raise SystemExit(chain.error)
        answer = restated(chain.answer, question)
        is_year = exact_years and re.fullmatch(r"(19|20)\d\d", question.gold or "")
        found.append(bool(is_right(answer, question, 0 if is_year else TOLERANCE)))
    return found


def report(title: str, ours: list[bool], plain: list[bool]) -> None:
    first, second = (Scores("", ((at, mark, False) for at, mark in enumerate(each))) for each in (ours, plain))
    (lead,), rates = differences([(first, second)]), [Rate(sum(each), len(each)) for each in (ours, plain)]
    cells = [f"{rate.right} of {rate.total} ({rate.interval[0]:.0%} to {rate.interval[1]:.0%})" for rate in rates]
    low, high = (100 * end for end in lead.interval)
    print(f"| {title} | {' | '.join(cells)} | {100 * lead.value:+.1f} ({low:+.1f} to {high:+.1f}) |", flush=True)


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--pilot", action="store_true")
    parser.add_argument("--model", default=VISION_MODEL)
    parser.add_argument("--rationales", type=Path, help="a file to write them to, as JSON lines")
    given, rows = parser.parse_args(), []
    for name in given.sets:
        questions = questions_of(name, given.pilot)
        answers, plain = in_two_stages(questions, given.model), directly(questions)
        ours = [answer.solution.chain for answer in answers]
        our_marks = marks(ours, questions)
        report(name, our_marks, marks(plain, questions))
        if name == "charts":
            report("charts, years exact", *(marks(each, questions, exact_years=True) for each in (ours, plain)))
            kinds = [(at, _KINDS[each.answer_type]) for at, each in enumerate(questions) if each.answer_type in _KINDS]
            fits = ([bool(re.fullmatch(kind, each[at].answer or "")) for at, kind in kinds] for each in (ours, plain))
            report("charts, a number or yes or no where one is asked for", *fits)
        for question, answer, is_ok in zip(questions, answers, our_marks, strict=True):
            asked = {"set": name, "id": question.id, "question": question.words, "gold": question.gold}
            rows.append(asked | {"rationale": answer.rationale, "answer": answer.answer, "right": is_ok})
    if given.rationales:
        given.rationales.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


if __name__ == "__main__":
    main()
