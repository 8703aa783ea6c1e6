"""The list of questions beside the answers on the Compare tab."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cot_core import Question
from cot_core.runs.results import Row
from cot_core.runs.run import Run
from cot_core.store.work import Workspace
from cot_ui.session.choices import field
from cot_ui.session.session import Session
from cot_ui.session.showing import in_focus, shown_run
from cot_ui.web.views.registry import render_for, view

_ON_A_PAGE = 100
_FILTERS = {
    "all": "All, disagreements first",
    "any": "The methods disagree",
    "demos": "The methods with demonstrations disagree",
    "wrong": "Every method is wrong",
    "new": "Not in this run",
}


@dataclass(frozen=True)
class Entry:
    """A row of the shown run, or else a question of the open set at its `position` on the map."""

    key: str
    question: Question
    row: Row | None = None
    position: int | None = None


@view("compare")
def question_list(session: Session) -> str:
    workspace, run, focus = session.workspace, shown_run(session), in_focus(session)
    kind, search, start = (field(session, name) for name in ("listed", "question-search", "grid-start"))
    inputs = run, workspace.atlas, workspace.test, kind, search
    entries = session.memo("entries", inputs, lambda: _entries(run, workspace, kind, search))
    shown = focus[0].spec.asked[focus[1]] if focus else workspace.mapped[workspace.selected]

    def html() -> str:
        same = [at for at, entry in enumerate(entries) if entry.question.wording == shown.wording]
        at = next((at for at in same if focus and entries[at].key == focus[1]), same[0] if same else 0)
        is_paged = start.isdecimal() and len(start) < 9 and int(start) < len(entries)
        first = int(start) if is_paged else at - at % _ON_A_PAGE
        return render_for(
            session,
            "question-list",
            run=run,
            variants=sorted(run.spec.variants, key=lambda variant: not variant.draws_on_pool) if run else (),
            filters=_FILTERS,
            listed=entries[first : first + _ON_A_PAGE],
            current=entries[at].key if same else None,
            start=first,
            size=_ON_A_PAGE,
            total=len(entries),
        )

    return session.memo("question list", (*inputs, start, shown, focus and focus[1]), html)


def _entries(run: Run | None, workspace: Workspace, kind: str, search: str) -> list[Entry]:
    rows = _ordered(run, kind) if run else ()
    entries = [Entry(row.key, row.question, row) for row in rows]
    if not run or kind not in ("any", "demos", "wrong"):
        answered = {row.question.wording for row in run.comparison.rows} if run else set()
        first = len(workspace.mapped) - len(workspace.questions)
        entries += [
            Entry(f"position {at}", question, position=at)
            for at, question in enumerate(workspace.questions.questions, first)
            if question.wording not in answered
        ]
    words = search.casefold().split()
    return [
        each for each in entries if all(word in f"{each.question.id} {each.question.text}".casefold() for word in words)
    ]


def _ordered(run: Run, kind: str) -> Sequence[Row]:
    everyone = run.comparison.methods
    drawing = [variant.name for variant in run.spec.variants if variant.draws_on_pool]
    tests: dict[str, Callable[[Row], bool]] = {
        "any": lambda row: row.disagree(everyone),
        "demos": lambda row: row.disagree(drawing),
        "wrong": lambda row: {answer.correct for answer in row.answers.values() if not answer.error} == {False},
        "new": lambda row: False,
    }
    rows = filter(tests.get(kind), run.comparison.rows)
    return sorted(rows, key=lambda row: (not row.disagree(drawing), not row.disagree(everyone)))
