"""Run a model's program in Monty, an interpreter of its own in another process, with no files or network."""

import ast
import atexit
import math
import re
import sys
import threading
from dataclasses import dataclass
from functools import cache
from textwrap import dedent
from typing import Any

from cot_core.answers.cleaning import without_thinking

MAX_CHARACTERS = 10_000
MAX_DIGITS = 100
# Processor time, so that a busy machine does not fail a sound program. Monty can measure that only on Linux.
_CLOCK: Any = "cpu" if sys.platform == "linux" else "wall"
_SECONDS = 0.5 if _CLOCK == "cpu" else 3.0
_LIMITS: Any = {"max_feed_duration_secs": _SECONDS, "max_memory": 20_000_000, "max_recursion_depth": 200}
_FORBIDDEN = {"open", "exec", "eval", "compile", "input", "__import__"}
_starting = threading.Lock()


@dataclass(frozen=True)
class Execution:
    """Either the value of `ans`, written as an answer, or why there is none."""

    value: str | None = None
    error: str | None = None


def program_in(reply: str) -> str:
    """The fenced code if there is some, and else the reply."""
    before, *fenced = re.split(r"```\w*", without_thinking(reply))
    # The prompt opened a fence, which the reply may only close.
    return dedent(
        fenced[0] if fenced and not re.search(r"(?m)^\s*ans ?=", before) and fenced[0].strip() else before
    ).strip()


def evaluate(code: str) -> Execution:
    from pydantic_monty import MontyError

    if len(code) > MAX_CHARACTERS:
        return Execution(error=f"The program is longer than {MAX_CHARACTERS:,} characters.")
    try:
        tree = ast.parse(code)
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        imports, result = _OnlyMath(), _result_of(tree)
        source = ast.unparse(imports.visit(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return Execution(error=f"It is not Python: {error}")
    if used := names & (_FORBIDDEN | imports.dropped):
        return Execution(error=f"It uses {min(used)}. Programs get arithmetic and the math module, and nothing else.")
    try:
        with _starting:
            workers = _workers()
        with workers.checkout(limits=_LIMITS) as session:
            return _as_answer(session.feed_run(f"{source}\n{result}", print_callback=lambda *_: None))
    except MontyError as error:
        return Execution(error=str(error)[:300])


def _result_of(program: ast.Module) -> str:
    """`ans`. A program that never names it ends on its result: it prints it, states it or gives it another name."""
    if any(isinstance(node, ast.Name) and node.id == "ans" for node in ast.walk(program)):
        return "ans"
    for statement in reversed(program.body):
        match statement:
            case ast.Expr(ast.Call(ast.Name("print"), printed)):
                if len(values := [value for each in printed for value in _values_in(each)]) == 1:
                    return ast.unparse(values[0])
            case ast.Assign([ast.Name(name), *_]) | ast.AugAssign(ast.Name(name)):
                return name
            case ast.Expr(value) if not isinstance(value, ast.Constant):
                return ast.unparse(value)
            case _:
                break
    return "ans"


def _values_in(printed: ast.expr) -> list[ast.expr]:
    """Without the words around them."""
    if isinstance(printed, ast.JoinedStr):
        return [part.value for part in printed.values if isinstance(part, ast.FormattedValue)]
    return [] if isinstance(printed, ast.Constant) else [printed]


class _OnlyMath(ast.NodeTransformer):
    """Models import libraries that they never use, so an import is no fault until its name is used."""

    def __init__(self) -> None:
        self.dropped: set[str] = set()

    def visit_Import(self, node: ast.Import) -> ast.stmt:
        return self._keep(node, [alias for alias in node.names if alias.name == "math"])

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        return self._keep(node, node.names if node.module == "math" else [])

    def _keep(self, node: ast.Import | ast.ImportFrom, kept: list[ast.alias]) -> ast.stmt:
        self.dropped |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names if alias not in kept}
        node.names = kept
        return node if kept else ast.Pass()


def _as_answer(value: object) -> Execution:
    if isinstance(value, bool):
        return Execution("yes" if value else "no")
    if isinstance(value, int | float):
        if not (abs(value) < 10**MAX_DIGITS and math.isfinite(value)):
            return Execution(error=f"The result is not a number of at most {MAX_DIGITS} digits.")
        return Execution(str(value) if isinstance(value, int) else f"{value:z.10f}".rstrip("0").removesuffix("."))
    if isinstance(value, str) and 0 < len(value) <= 200:
        return Execution(value)
    return Execution(error="ans is not a number, a truth value or a short text.")


@cache
def _workers() -> Any:
    from pydantic_monty import Monty

    pool = Monty(max_processes=2, execution_clock=_CLOCK, request_timeout=20)
    atexit.register(pool.__exit__, None, None, None)
    return pool.__enter__()
