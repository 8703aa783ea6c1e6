"""A class's hand-ins and predictions as one workbook."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from cot_core.lessons.lesson import Lesson
from cot_core.store.class_records import HandIn, Predicted, Score
from cot_core.store.exports import Cell, Sheet, workbook_of

_MARKS = {True: "right", False: "wrong", None: "no right option"}


def class_workbook(hand_ins: Sequence[HandIn], tallies: Mapping[Lesson, Counter[str]]) -> bytes:
    """A hand-in's number ties its rows together, since two students can have one name."""
    numbered = list(enumerate(hand_ins, 1))
    predictions: list[list[Cell]] = [
        [number, work.name, each.lesson, each.option, _mark(each)]
        for number, work in numbered
        for each in work.predictions
    ]
    scores: list[list[Cell]] = [
        [number, work.name, each.run, each.column, each.model, each.origin, *_score(each)]
        for number, work in numbered
        for each in work.scores
    ]
    return workbook_of(
        Sheet("Hand-ins", _hand_ins(hand_ins), {"B": 24, "C": 18, "D": 80, "E": 12, "F": 16}),
        Sheet(
            "Predictions",
            [["hand-in", "name", "lesson", "prediction", "mark"], *predictions],
            {"B": 24, "C": 50, "D": 40},
        ),
        Sheet(
            "Runs",
            [["hand-in", "name", "run", "column", "model", "origin", "right", "graded", "cut off", "state"], *scores],
            {"B": 24, "C": 50, "D": 24, "E": 30, "J": 44},
        ),
        Sheet("Tally", _tally(tallies), {"A": 50, "B": 40, "D": 16}),
    )


def _hand_ins(hand_ins: Sequence[HandIn]) -> Iterator[list[Cell]]:
    yield ["hand-in", "name", "time (UTC)", "answer", "predictions", "right, in time", "runs"]
    for number, work in enumerate(hand_ins, 1):
        time = f"{datetime.fromtimestamp(work.time, UTC):%Y-%m-%d %H:%M}"
        right = sum(bool(each.is_right) and not each.is_late for each in work.predictions)
        yield [
            number,
            work.name,
            time,
            work.note,
            len(work.predictions),
            right,
            len({each.run for each in work.scores}),
        ]


def _tally(tallies: Mapping[Lesson, Counter[str]]) -> Iterator[list[Cell]]:
    yield ["lesson", "option", "students", "mark"]
    for lesson, tally in tallies.items():
        for option in lesson.options if tally else ():
            yield [lesson.title, option, tally[option], _MARKS[lesson.verdict(option)]]


def _score(score: Score) -> list[Cell]:
    if score.progress:
        return [None, None, None, score.progress]
    state = f"{score.failed:,} of {score.asked:,} failed, and are not graded" if score.failed else "finished"
    return [score.right, score.graded, *((score.cut_off, state) if score.asked else ())]


def _mark(prediction: Predicted) -> str:
    return _MARKS[prediction.is_right] + ", after the reveal" * prediction.is_late
