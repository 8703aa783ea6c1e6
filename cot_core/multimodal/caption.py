"""The `caption` engine: a language model reasons from a caption, and never sees the image."""

from collections.abc import Iterator, Sequence
from threading import Event as Flag
from typing import TypeVar

from cot_core.background import reports_of
from cot_core.errors import ModelError
from cot_core.models.hub import Report
from cot_core.models.protocol import Model, Partial, Status
from cot_core.models.runner import Recipe, run
from cot_core.multimodal.stages import Problem, Rationale, Verdict
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.prompts.prompt import THINK, Prompt, answer_prompt
from cot_core.prompts.prompter import Prompter
from cot_core.questions.question import Question

_Result = TypeVar("_Result")


class CaptionEngine:
    name = "caption"

    def __init__(self, language: Model, captioner: VlmEngine) -> None:
        self.model = language.name
        self._prompter, self._captioner = Prompter(language), captioner

    def explain(self, problem: Problem, stop: Flag) -> Iterator[Status | Partial | Rationale]:
        for event in self._captioned(problem, stop):
            yield from self._follow(self._explain(event), stop) if isinstance(event, Question) else [event]

    def conclude(
        self, problem: Problem, rationale: str, stop: Flag, *, edited: bool = False
    ) -> Iterator[Status | Partial | Verdict]:
        for event in self._captioned(problem, stop):
            yield from self._follow(self._conclude(event, rationale), stop) if isinstance(event, Question) else [event]

    def solve(self, problems: Sequence[Problem], report: Report) -> list[tuple[Rationale, Verdict]]:
        def both(question: Question) -> Recipe[tuple[Rationale, Verdict]]:
            rationale = yield from self._explain(question)
            return rationale, (yield from self._conclude(question, rationale.text))

        for progress in run([both(self._question(problem, report)) for problem in problems]):
            if progress.status:
                report(progress.status)
        return [progress.results[at] for at in range(len(problems))]

    def _explain(self, question: Question) -> Recipe[Rationale]:
        chain = yield from self._prompter.ask(Prompt(question.wording, trigger=THINK), question)
        if chain.error:
            raise ModelError(chain.error)
        call, text = chain.calls[0], chain.rationale.removeprefix(THINK).strip()
        return Rationale(text, call.request.prompt, chain.cut_off, call.reply.seconds, origin=call.reply.origin)

    def _conclude(self, question: Question, rationale: str) -> Recipe[Verdict]:
        prompt = answer_prompt(question, f"{THINK} {rationale}")
        chain = yield from self._prompter.ask(prompt, question)
        if chain.error:
            raise ModelError(chain.error)
        return Verdict(chain.answer, (), prompt.text, chain.calls[0].reply.seconds, chain.calls[0].reply.origin)

    def _captioned(self, problem: Problem, stop: Flag) -> Iterator[Status | Question]:
        return reports_of(lambda report: self._question(problem, lambda message: report(Status(message))), stop)

    def _question(self, problem: Problem, report: Report) -> Question:
        caption = problem.caption or (self._captioner.describe(problem.image, report) if problem.image else "")
        text = " ".join(filter(None, [caption and f"(Picture: {caption})", problem.context, problem.question]))
        return Question("", text, "choice" if problem.choices else "text", problem.choices)

    def _follow(self, recipe: Recipe[_Result], stop: Flag) -> Iterator[Status | Partial | _Result]:
        for progress in run([recipe], stop=stop):
            if progress.results:
                yield progress.results[0]
                return
            if progress.writing:
                yield Partial(progress.writing[0][1].strip())
            elif progress.status:
                yield Status(progress.status)
