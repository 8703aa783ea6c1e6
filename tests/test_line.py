"""Many visitors wait for one model."""

from threading import Event

from cot_core.models.line import Line
from cot_core.models.protocol import Partial, Reply, Request, Status

DONE = Reply("done", "stop", "m")


def join(line, prompt, run, heard=None):
    line.join(Request(prompt, 1), (heard if heard is not None else []).append, run)


def test_a_single_question_goes_ahead_of_a_long_run():
    line, long_run = Line(), Event()
    for number in range(50):
        join(line, f"long {number}", long_run)
    line.take(), line.take()
    join(line, "single", Event())
    assert [line.take().request.prompt for _ in range(2)] == ["single", "long 2"]


def test_identical_requests_are_served_once_and_outlive_one_stop():
    line, first, second, heard = Line(), Event(), Event(), []
    join(line, "same", first)
    ticket = line.take()
    join(line, "same", second, heard)
    assert line.take() is None
    first.set()
    assert line.is_wanted(ticket)
    line.tell(ticket, DONE)
    assert heard == [DONE]


def test_a_request_that_everyone_gave_up_is_dropped_and_can_be_asked_anew():
    line, run = Line(), Event()
    join(line, "a", run)
    join(line, "b", run)
    ticket = line.take()
    run.set()
    assert (line.is_wanted(ticket), line.take()) == (False, None)
    join(line, "a", Event())
    assert line.take() not in (None, ticket)


def test_those_who_wait_are_told_their_place_as_it_changes():
    line, heard = Line(), []
    for prompt in "abc":
        join(line, prompt, Event(), heard if prompt == "c" else None)
    for _ in range(3):
        line.take()
        line.show_places()
        line.show_places()
    places = [Status(f"Waiting for the model: you are number {place} in line") for place in (2, 1)]
    assert heard == [*places, Partial("")]


def test_a_follow_up_goes_ahead_of_its_own_run():
    line, run = Line(), Event()
    for prompt in ("first", "second"):
        join(line, prompt, run)
    line.tell(line.take(), DONE)
    join(line, "first, and so", run)
    assert line.take().request.prompt == "first, and so"
