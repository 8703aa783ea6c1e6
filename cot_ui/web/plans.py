"""From a visitor's choices to a plan, its price and its run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from threading import Event as Flag

from cot_core import LabError
from cot_core.experiments.comparison import Plan, Update, compare, count_calls
from cot_core.methods.registry import find_methods
from cot_core.questions.question import Question
from cot_ui.web.building import build_demos, unfinished_clusters
from cot_ui.web.markup import calls_needed, counted, render
from cot_ui.web.visitor import Visitor


def plan_for(visitor: Visitor, names: Sequence[str], questions: Sequence[int | Question]) -> Plan:
    work, methods = visitor.work, sorted(find_methods(names), key=lambda method: method.order)
    return Plan(work.atlas, questions, methods, visitor.rules, None if unfinished_clusters(work) else work.selections)


def price(visitor: Visitor, names: Sequence[str], questions: Callable[[], Sequence[int | Question]]) -> str:
    """The number of calls, or why there can be no run, as a line beside its button."""
    try:
        plan = plan_for(visitor, names, questions())
        text = calls_needed(*count_calls(plan, visitor.model), exact=not _lacks_demos(plan))
        if len(plan.questions) > 1:
            text = f"{counted(len(plan.questions), 'question')}: {text[0].lower()}{text[1:]}"
    except LabError as error:
        text = str(error)
    return render("intro", title=None, text=text)


def carry_out(visitor: Visitor, plan: Plan, stop: Flag) -> Iterator[str | Update]:
    """Status lines while missing demonstrations are built, so that tab 2 shows them too; then the run."""
    work = visitor.work
    if _lacks_demos(plan):
        for step in build_demos(visitor, unfinished_clusters(work), stop):
            yield step.status
    yield from compare(replace(plan, selections=work.selections), visitor.model, stop)


def _lacks_demos(plan: Plan) -> bool:
    return plan.selections is None and any(method.name == "auto" for method in plan.methods)
