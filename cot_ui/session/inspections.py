"""Which rationales can be looked inside, and which model is asked about one. Nothing here changes a session."""

from collections.abc import Iterator

from cot_core import ModelSpec, Question, QuestionSet
from cot_core.chains.inspection import Inspection
from cot_core.chains.trace import Branch
from cot_core.demos.demo import Demo
from cot_core.lessons.evidence import Evidence
from cot_core.methods.views import Program, SubQuestions, Votes
from cot_core.runs.rereading import source_of
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_ui.session.choices import field, models_on_offer
from cot_ui.session.lessons import current_lesson, evidence_for
from cot_ui.session.session import Session
from cot_ui.session.showing import in_focus, shown_run
from cot_ui.session.studies import shown_result


def of_answer(answer: Answer, ballot: int | None = None) -> Inspection | None:
    """None for an answer that is no chain of steps."""
    view, given, wanted = answer.solution.view, answer.answer, None
    if answer.error or isinstance(view, Program | SubQuestions):
        return None
    if isinstance(view, Votes):
        wanted = answer.output.strip() if ballot is None else view.ballots[ballot].text
        given = given if ballot is None else view.ballots[ballot].answer
    written = [
        call for call in answer.calls if not call.prompt.answer_trigger and wanted in (None, call.reply.text.strip())
    ]
    cut_short = [call for call in answer.calls[:1] if call.prompt.rationale]
    found = Inspection.of_call(calls[-1], answer.question, given) if (calls := written or cut_short) else None
    return found if found and found.trace.rationale.strip() else None


def of_demo(demo: Demo, pool: QuestionSet) -> Inspection | None:
    return None if demo.error else Inspection.of_demo(demo, source_of(demo, pool))


def of_branch(branch: Branch, question: Question) -> list[Inspection]:
    return [Inspection.of_call(chain.calls[0], question, chain.answer) for chain in branch.chains]


def kept(session: Session, key: str) -> Inspection | None:
    return next((each for each in session.work.inspections if each.key == key), None)


def opened(session: Session) -> Inspection | None:
    return kept(session, field(session, "inside"))


def parent_of(session: Session, child: Inspection) -> Inspection | None:
    """The rationale of which this one is a branch."""
    for each in session.work.inspections:
        if each.key != child.key and each.trace.question == child.trace.question:
            inner = (one.key for branch in each.trace.branches for one in of_branch(branch, each.trace.question))
            if child.key in inner:
                return each
    return None


def in_sight(session: Session, question_id: str) -> Iterator[Inspection | None]:
    """Every rationale for that question to which the page may have a button."""
    workspace, focus, study = session.workspace, in_focus(session), shown_result(session)
    if current := opened(session):
        for branch in current.trace.branches:
            yield from of_branch(branch, current.trace.question)
    for selection in workspace.cards.selections if workspace.cards else ():
        demos = (selection.demo, *(rejection.demo for rejection in selection.rejected))
        yield from (of_demo(demo, workspace.atlas.question_set) for demo in demos if demo)
    evidence = evidence_for(session, lesson) if (lesson := current_lesson(session)) else None
    for shown in (evidence, session.work.picture, focus and focus[0], shown_run(session), *(study[0] if study else ())):
        answers: list[Answer] = []
        if isinstance(shown, Evidence):
            answers = [sample.answer for sample in shown.samples]
        elif isinstance(shown, Run):
            answers = [answer for _, _, answer in shown.results]
            used = {id(demo): demo for answer in answers for demo in answer.demos if demo.question.id == question_id}
            yield from (of_demo(demo, shown.spec.demo_pool) for demo in used.values())
        for answer in (answer for answer in answers if answer.question.id == question_id):
            ballots = view.ballots if isinstance(view := answer.solution.view, Votes) else ()
            yield from (of_answer(answer, ballot) for ballot in (None, *range(len(ballots))))


def model_for(session: Session, inspection: Inspection) -> ModelSpec:
    """The one that wrote it if it can be asked, else the visitor's."""
    live = [model for model in models_on_offer(session).values() if not model.is_recording]
    usual = live[0].suited_to(QuestionSet("", (inspection.trace.question,)))
    return next((model for model in live if model.name == inspection.model), usual)
