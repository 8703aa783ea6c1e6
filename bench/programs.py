"""Program of Thoughts against Zero-Shot-CoT, on word problems with large numbers.

    python bench/programs.py [--pilot] [--model NAME] [--methods NAMES] [--show]

The problems are SVAMP's. Each number becomes one of four to six digits, in the same order of size, and the gold
answer is worked out again from the problem's equation. The first 40 in the seed's order are the pilot, and the next
200 are reported. It goes on from the cache after a stop.
"""

import json
import re
from argparse import ArgumentParser
from random import Random

import cot_core
from cot_core import Question, QuestionSet
from cot_core.answers.programs import evaluate
from cot_core.questions.benchmarks import BENCHMARKS, public_file

PILOT, REPORTED = 40, 200
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def enlarged(problem: dict[str, str], random: Random) -> Question | None:
    """None if the equation has a number that the text lacks, or no longer gives a positive whole number."""
    text = f"{problem['Body'].rstrip('.')}. {problem['Question']}"
    old = sorted(set(map(float, _NUMBER.findall(text))))
    if not set(map(float, _NUMBER.findall(problem["Equation"]))) <= set(old):
        return None
    new = dict(zip(old, sorted(int(10 ** random.uniform(3, 6)) for _ in old), strict=True))
    text, equation = (_NUMBER.sub(lambda n: str(new[float(n[0])]), each) for each in (text, problem["Equation"]))
    gold = evaluate(f"ans = {equation}").value or ""
    return Question(problem["ID"], text, gold=gold) if gold.isdecimal() and int(gold) else None


def problems() -> list[Question]:
    random = Random(192)
    listed = json.loads(public_file(f"dataset/{BENCHMARKS['svamp'].file}").read_text("utf-8"))
    return list(filter(None, (enlarged(problem, random) for problem in random.sample(listed, 2 * REPORTED))))


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--pilot", action="store_true")
    parser.add_argument("--show", action="store_true", help="print the programs that are not right")
    parser.add_argument("--model")
    parser.add_argument("--methods", default="program,zero-shot-cot")
    given = parser.parse_args()
    asked = problems()[:PILOT] if given.pilot else problems()[PILOT : PILOT + REPORTED]
    found = cot_core.compare(QuestionSet("large", tuple(asked)), given.methods, cot_core.open_model(given.model))
    for name in found.methods:
        print(name, found.accuracy(name), found.accuracy(name).interval)
    programs = found.answers("program")
    print(f"{sum(answer.answer is not None for answer in programs)} of {len(programs)} programs give a value")
    for answer in (answer for answer in programs if given.show and not answer.correct):
        print(answer.question.text, answer.solution.view, sep="\n")
    for difference in found.differences():
        print(f"{difference.a} minus {difference.b}: {difference.value:+.3f} {difference.interval}, p = {difference.p}")
