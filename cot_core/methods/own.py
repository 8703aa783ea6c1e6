"""A method of one's own: a generator function that yields prompts, and returns the text that holds its answer."""

import inspect
import re
import traceback
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from cot_core.answers.reading import read_answer
from cot_core.arguments import check_arguments
from cot_core.demos.demo import Demo
from cot_core.errors import InputError, LabError
from cot_core.methods.method import Context, Method, Solution, failure_of
from cot_core.methods.registry import register
from cot_core.methods.views import Returned
from cot_core.models.catalog import check_max_tokens
from cot_core.models.protocol import Reply, Request
from cot_core.models.runner import Recipe
from cot_core.prompts.chain import Call, Chain
from cot_core.prompts.prompt import Prompt
from cot_core.prompts.prompter import Draw
from cot_core.questions.question import Question

MOST_CALLS = 1000  # for one question, so that a loop with no end spends no more
_Function = TypeVar("_Function", bound=Callable[..., Generator[Any, Any, Any]])


@dataclass(eq=False)
class Lab:
    """What a method of one's own works with, for one question. What `ask` and `demos` give is to be yielded."""

    _question: Question
    _context: Context
    _calls: list[Call] = field(default_factory=list)
    _demos: list[Demo] = field(default_factory=list)
    _count: int = 0

    @property
    def k(self) -> int:
        return self._context.k

    @property
    def seed(self) -> int:
        return self._context.seed

    def similar(self, count: int) -> list[Question]:
        """The pool's most similar other questions, from the nearest, without their gold answers."""
        pool = self._context.pool
        found = pool.distinct(pool.by_similarity(self._question), avoid=self._question)
        return [pool.questions[at] for at in islice(found, count)]

    def demos(self, questions: list[Question]) -> Recipe[list[Demo]]:
        """Those of these pool questions that get a whole Zero-Shot-CoT rationale."""
        pool = self._context.pool
        positions = [at for question in questions if (at := pool.position(question)) is not None]
        found = yield from pool.first_whole(positions, len(positions), avoid=self._question)
        self._demos += found
        return found

    def ask(
        self, prompt: str, *, max_tokens: int | None = None, temperature: float = 0, stop: tuple[str, ...] = ("\nQ:",)
    ) -> Recipe[str]:
        """Each call with a temperature is a new draw, and the same one in every run with this seed."""
        prompter, draw = self._context.prompter, self._context.draw
        check_max_tokens(max_tokens := max_tokens or prompter.budget.reasoning)
        self._count += 1
        if self._count > MOST_CALLS:
            raise InputError(f"A method may make {MOST_CALLS:,} calls for one question.")
        if temperature:
            draw = Draw(temperature, f"{self.seed} {draw.sample} {self._count}")
        stop = (stop,) if isinstance(stop, str) else tuple(stop)
        call = yield from prompter.write(
            Prompt(instructions=prompt, task=self._question.task), max_tokens, stop, draw=draw
        )
        self._calls.append(call)
        return call.reply.text


@check_arguments
def method(name: str, *, uses_demos: bool = False) -> Callable[[_Function], _Function]:
    """Offer the function as a method. Its docstring's first line is its summary.

    It is given the question, without its gold answer, and a `Lab`. It yields a prompt and is sent the reply, or
    yields a list of them. With `uses_demos`, a variant's settings for demonstrations hold for it.
    """
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise InputError(f"A method's name has up to 40 small letters, digits and hyphens, unlike “{name[:60]}”.")

    def offer(function: _Function) -> _Function:
        if not inspect.isgeneratorfunction(function):
            raise InputError(f"The method {name} must yield its prompts, as in: reply = yield prompt")
        summary = (inspect.getdoc(function) or "A method of your own.").partition("\n")[0]
        solve = partial(_solve, function)
        register(Method(name, name, summary, 1000, solve, uses_demos, open_ended=True, uses_vectors=True, is_own=True))
        return function

    return offer


def _solve(function: Callable[..., Generator[Any, Any, Any]], question: Question, context: Context) -> Recipe[Solution]:
    """An error in the function fails this answer alone, as a failed call would."""
    lab = Lab(question, context)
    try:
        steps, sent = function(question, lab), None
        while True:
            sent = yield from _carried_out(steps.send(sent), lab)
            written = (call for demo in lab._demos if demo.error and demo.chain for call in demo.chain.calls)
            if failed := failure_of([*lab._calls, *written]):
                return failed
    except StopIteration as finished:
        returned = finished.value
    except Exception as error:
        return _failure(_explained(error, function), context)
    if not lab._calls:
        return _failure(f"{function.__name__} returned without asking the model.", context)
    return _solution(None if returned is None else str(returned), lab)


def _carried_out(wish: Any, lab: Lab) -> Recipe[Any]:
    recipes = [
        lab.ask(each) if isinstance(each, str) else each for each in (wish if isinstance(wish, list) else [wish])
    ]
    if not all(map(inspect.isgenerator, recipes)):
        raise InputError("A method yields a prompt, lab.ask(…), lab.demos(…), or a list of those.")
    if not isinstance(wish, list):
        return (yield from recipes[0])
    results = yield [_caught(recipe) for recipe in recipes]
    if error := next((result for result in results if isinstance(result, Exception)), None):
        raise error
    return results


def _caught(recipe: Recipe[Any]) -> Recipe[Any]:
    """An error in a recipe that runs beside others would end the whole run."""
    try:
        return (yield from recipe)
    except Exception as error:
        return error


def _solution(text: str | None, lab: Lab) -> Solution:
    calls, answer = tuple(lab._calls), None
    if text is not None:
        source = next((call for call in reversed(calls) if call.reply.text == text), None)
        is_triggered = bool(source and re.search(r"answer.{0,25} is:?\Z", source.request.prompt.rstrip()))
        reading = read_answer(text, lab._question, after_trigger=is_triggered)
        answer = reading.answer if reading.stated or not source or source.reply.finish == "stop" else None
    output = "\n".join(call.reply.text.strip() for call in calls)
    return Solution(Chain(calls, answer, ""), tuple(lab._demos), Returned(text), output)


def _failure(message: str, context: Context) -> Solution:
    reply = replace(Reply.failure(context.prompter.model.name, message), refused=True)
    return Solution(Chain((Call(Request("", 1), reply, Prompt()),), None))


def _explained(error: Exception, function: Callable[..., Any]) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == function.__name__]
    place = f" in line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
    cause = str(error) if isinstance(error, LabError) else f"{type(error).__name__}: {error}"
    return f"{function.__name__} failed{place}. {cause[:300]}"
