"""Read the answers of a GPT-3 log again, from its raw text."""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from cot_core.answers.reading import read_answer
from cot_core.methods.method import Solution
from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Reply, Request
from cot_core.models.recorded import PREFIX, Entry, RecordedModel, find_logs, read_log
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Prompt
from cot_core.questions.benchmarks import find_benchmark
from cot_core.questions.build import typed_question
from cot_core.questions.gold import standard_gold
from cot_core.questions.question import AnswerType, Question, QuestionSet
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import RunSpec, Variant


def replay(log: str | Path) -> list[tuple[Answer, Entry]]:
    """Each question as it was asked, repeats included. For `gpt3:BENCHMARK`, the Zero-Shot-CoT log."""
    return [(_answer(entry, number), entry) for number, entry in enumerate(read_log(find_logs(log)[0]), 1)]


@cache
def logged_run(benchmark: str) -> Run:
    """A benchmark's Zero-Shot and Zero-Shot-CoT logs as one run. They never change, so a class reads them once."""
    title, model = find_benchmark(benchmark).title, ModelSpec(f"{PREFIX}{benchmark}")
    questions: dict[tuple[str, int], Question] = {}
    results = []
    for method in ("zero-shot-cot", "zero-shot"):
        repeats = Counter[str]()
        for answer, entry in replay(f"{model.name}:{method}"):
            repeats[entry.question] += 1
            new = replace(answer.question, id=str(len(questions) + 1))
            results.append((method, questions.setdefault((entry.question, repeats[entry.question]), new).id, answer))
    variants = [Variant(method, method, model) for method in ("zero-shot", "zero-shot-cot")]
    spec = RunSpec(QuestionSet(title, tuple(questions.values())), None, variants, encoder="english")
    return Run(spec).with_results(results)


def _answer(entry: Entry, number: int) -> Answer:
    question = _question(entry, number)
    closing = read_answer(entry.completion, question, after_trigger=True)
    answer = closing.answer
    if answer is None and entry.reasoning and not closing.hedged:
        answer = read_answer(entry.reasoning, question).answer
    parts = Prompt(answer_trigger=f"Therefore, {entry.trigger}")
    calls = tuple(
        Call(Request(prompt, 0), Reply(text, "stop", RecordedModel.name, origin="recorded"), parts)
        for prompt, text in entry.exchanges
    )
    return Answer(question, Solution(Chain(calls, answer)))


def _question(entry: Entry, number: int) -> Question:
    hints: dict[str, AnswerType] = {"arabic": "number", "Yes or No": "yes_no", "through": "choice"}
    kind: AnswerType = next((kind for hint, kind in hints.items() if hint in entry.trigger), "text")
    question = Question(str(number), entry.question, kind)
    if kind == "choice":
        question = replace(typed_question(entry.question, kind), id=str(number))
    return replace(question, gold=standard_gold(entry.gold, question.answer_type, question.choices))
