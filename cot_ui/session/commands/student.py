"""Hand work in to the lecturer."""

import time
from collections.abc import Iterator
from dataclasses import replace

from cot_core import InputError
from cot_core.runs.run import Run, new_id
from cot_core.store.class_records import HandIn, Predicted, Score, Standing
from cot_core.store.experiment_file import save_experiment
from cot_core.store.packs import all_packs
from cot_ui.session.choices import field
from cot_ui.session.commands.dispatch import Given, command
from cot_ui.session.commands.work import experiment_of
from cot_ui.session.jobs import Job
from cot_ui.session.lessons import class_lessons
from cot_ui.session.running import check_room
from cot_ui.session.session import Session
from cot_ui.session.words import counted

MOST_NAME, MOST_NOTE = 80, 10_000
MOST_FROM_ONE, MOST_IN_ALL = 10, 2000


@command
def hand_in(session: Session, given: Given) -> None:
    """A copy of the student's work as it is now. An earlier hand-in stays."""
    if not (classroom := session.classroom):
        raise InputError("This lab has no class to hand work in to.")
    name, note = (
        " ".join(field(session, "class-name", session.login_name).split()),
        field(session, "class-note").strip(),
    )
    records, lessons = classroom.records, class_lessons(session)
    if not 1 <= len(name) <= MOST_NAME:
        raise InputError(f"Give your name, in at most {MOST_NAME} characters.")
    if len(note) > MOST_NOTE:
        raise InputError(f"Your answer has {len(note):,} characters, and can have {MOST_NOTE:,}.")
    if len(records.hand_ins(session.id)) >= MOST_FROM_ONE:
        raise InputError(
            f"You have handed in {MOST_FROM_ONE} times, which is the limit. Ask the lecturer to delete one."
        )
    if records.count_hand_ins() >= MOST_IN_ALL:
        raise InputError(f"The lab has {MOST_IN_ALL:,} hand-ins, which is the limit. Tell the lecturer.")
    if "hand-in" in session.jobs.running:
        return
    check_room(session)
    made = records.predictions_of(session.id)
    predictions = tuple(
        Predicted(lessons[lesson].title, option, lessons[lesson].verdict(option), made[lesson][1] == Standing.LATE)
        for lesson in lessons
        if lesson in made and (option := lessons[lesson].option_of(made[lesson][0]))
    )

    def work(job: Job) -> str:
        job.report("Handing in")
        experiment = experiment_of(session)
        # The lecturer has the recorded runs too. A saved experiment brings copies of them, under new ids.
        recorded = {(run.name, run.created) for pack in all_packs() for run in pack.runs}
        own = [
            run
            for run in experiment.runs
            if not (session.runs.read_only(run.id) or (run.name, run.created) in recorded)
        ]
        named = tuple(replace(run, name=f"{name}: {run.name}") for run in own)
        file = save_experiment(replace(experiment, work=replace(experiment.work, predictions={}), runs=named))
        scores = tuple(score for number, run in enumerate(own, 1) for score in _scores(number, run))
        with session.lock:  # not after a logout, when it would be the next student's
            job.check()
            records.hand_in(HandIn(new_id(), session.id, name, note, time.time(), predictions, scores), file)
        classroom.redraw(lecturers_only=True)
        if unfinished := sum(run.state == "unfinished" for run in own):
            return f"Handed in, with {counted(unfinished, 'unfinished run')}. To get a score, finish and hand in again."
        return "Handed in. Only the lecturer can see it."

    session.jobs.start("hand-in", work)


def _scores(number: int, run: Run) -> Iterator[Score]:
    for variant in run.spec.variants:
        rate, answers = run.comparison.accuracy(variant.name), run.comparison.answers(variant.name)
        origin = " + ".join(dict.fromkeys(origin for answer in answers for origin in answer.origins))
        asked, cut_off, failed = (
            run.spec.asked,
            run.comparison.cut_off(variant.name),
            run.comparison.failed(variant.name),
        )
        counts = int(rate.right), rate.total, len(asked), len(asked) - len(answers), len(cut_off), len(failed)
        yield Score(f"{number}. {run.name}", variant.title, variant.model.title, origin, *counts)
