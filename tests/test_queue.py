"""Many visitors wait for one model."""

from threading import Event

from cot_core.models.protocol import Partial, Reply, Request, Status
from cot_core.models.queue import RequestQueue

DONE = Reply("done", "stop", "m")


def join(queue, prompt, run, heard=None):
    queue.join(Request(prompt, 1), (heard if heard is not None else []).append, run)


def test_a_single_question_goes_ahead_of_a_long_run():
    queue, long_run = RequestQueue(), Event()
    for number in range(50):
        join(queue, f"long {number}", long_run)
    queue.take(), queue.take()
    join(queue, "single", Event())
    assert [queue.take().request.prompt for _ in range(2)] == ["single", "long 2"]


def test_identical_requests_are_served_once_and_outlive_one_stop():
    queue, first, second, heard = RequestQueue(), Event(), Event(), []
    join(queue, "same", first)
    ticket = queue.take()
    join(queue, "same", second, heard)
    assert queue.take() is None
    first.set()
    assert queue.is_wanted(ticket)
    queue.tell(ticket, DONE)
    assert heard == [DONE]


def test_a_request_that_everyone_gave_up_is_dropped_and_can_be_asked_anew():
    queue, run = RequestQueue(), Event()
    join(queue, "a", run)
    join(queue, "b", run)
    ticket = queue.take()
    run.set()
    assert (queue.is_wanted(ticket), queue.take()) == (False, None)
    join(queue, "a", Event())
    assert queue.take() not in (None, ticket)


def test_those_who_wait_are_told_their_place_as_it_changes():
    queue, heard = RequestQueue(), []
    for prompt in "abc":
        join(queue, prompt, Event(), heard if prompt == "c" else None)
    for _ in range(3):
        queue.take()
        queue.show_places()
        queue.show_places()
    places = [Status(f"Waiting for the model: you are number {place} in line") for place in (2, 1)]
    assert heard == [*places, Partial("")]


def test_a_follow_up_goes_ahead_of_its_own_run():
    queue, run = RequestQueue(), Event()
    for prompt in ("first", "second"):
        join(queue, prompt, run)
    queue.tell(queue.take(), DONE)
    join(queue, "first, and so", run)
    assert queue.take().request.prompt == "first, and so"


def test_a_watched_reply_goes_ahead_of_its_runs_rationales():
    queue, run = RequestQueue(), Event()
    for prompt in ("rationale 1", "rationale 2", "column 1", "column 2"):
        queue.join(Request(prompt, 1, watched=prompt.startswith("column")), print, run)
    assert [queue.take().request.prompt for _ in range(3)] == ["column 1", "column 2", "rationale 1"]


def test_a_few_watched_replies_are_followed_and_many_are_not():
    queue, many, single = RequestQueue(), Event(), Event()
    queue.join(Request("a rationale", 9), print, single)
    for number in range(9):
        queue.join(Request(str(number), 9, watched=True), print, many)
    assert not queue.is_followed()
    queue.join(Request("an answer", 9, watched=True), print, single)
    assert queue.is_followed()
    single.set()
    assert not queue.is_followed()
