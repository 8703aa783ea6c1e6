"""A server's limits, its refusals of an account, and its empty replies."""

import json
import threading
import time
from email.utils import formatdate

import httpx2
import openai
import pytest
from helpers import sums
from test_server_model import _OllamasOwn, ask, reasoned, replies, scripted, stream

from cot_core import ModelError, open_model
from cot_core.chains.probing import Probe
from cot_core.models.protocol import Reply, Request, Status
from cot_core.models.remote import patience
from cot_core.models.runner import last, run
from cot_core.prompts.prompt import PromptStyle
from cot_core.prompts.prompter import Prompter


def geminis(seconds, quota="GenerateRequestsPerMinutePerProjectPerModel-FreeTier"):
    words = f"You exceeded your current quota, please check your plan and billing details.\nPlease retry in {seconds}s."
    return [{"error": {"code": 429, "message": words, "details": [{"violations": [{"quotaId": quota}]}]}}]


def refusing(server, refusal, *bases):
    """`refusal()` gives a status, a body and headers, or None for the usual reply. Gives the times of the calls."""
    times = []

    class Handler(*bases, server.RequestHandlerClass):
        def do_POST(self):
            times.append(time.monotonic())
            if not (found := refusal()):
                return super().do_POST()
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(found[0])
            for name, value in found[2].items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(json.dumps(found[1]).encode())

    server.RequestHandlerClass = Handler
    return times


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "17"}, "", 17),
        ({"Retry-After-Ms": "250", "Retry-After": "1"}, "", 0.25),
        ({"Retry-After": formatdate(0, usegmt=True)}, "", 0),
        ({"Retry-After": "nan"}, "", None),
        ({}, geminis(20.04), 20.04),
        ({}, {"details": [{"retryDelay": "31s"}]}, 31),
        ({}, "Rate limit reached on tokens per minute (TPM). Please try again in 1m3.5s. Need more?", 63.5),
        ({}, "Please try again in 350ms.", 0.35),
        ({}, "Please retry after 6 seconds. Please go here", 6),
        ({}, "More than 10 requests per minute", 21),
        ({}, "Try again in a moment", None),
    ],
)
def test_how_long_a_server_asks_to_wait(headers, body, seconds):
    response = httpx2.Response(429, headers=headers, request=httpx2.Request("POST", "http://127.0.0.1/v1"))
    assert patience.stated_wait(openai.RateLimitError("429", response=response, body=body)) == pytest.approx(seconds)


@pytest.mark.parametrize("on_ollama", [False, True])
def test_a_limit_is_waited_out(server, on_ollama, monkeypatch):
    monkeypatch.setattr(patience, "_FIRST_PAUSE", 0)
    server.extra = {"system_fingerprint": "fp_ollama"} if on_ollama else {}
    refusal = (429, {"error": "slow down"}, {"Retry-After": "1"}) if on_ollama else (429, geminis(1.0), {})
    until, model = [0.0], scripted(server, "3.")
    times = refusing(server, lambda: time.monotonic() < until[0] and refusal, *[_OllamasOwn] * on_ollama)
    ask(model, "first")
    times.clear()
    until[0] = time.monotonic() + 0.9
    assert [reply.error for reply in replies(model, *"abcdefgh").values()] == [None] * 8
    assert len(times) <= 8 + 4  # the others waited too


def test_a_wait_is_shown_and_can_be_stopped(server):
    times, stop, heard = refusing(server, lambda: (429, geminis(50), {})), threading.Event(), []
    model = open_model("m", base_url=server.url)
    model.submit(Request("Hi", 5), lambda event: (heard.append(event), stop.set()), stop)
    assert stop.wait(30)
    assert (heard[0], len(times)) == (Status("The server limits its requests. Continuing in 50 s"), 1)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], {}), "refused the API key"),
        ((400, {"error": "Incorrect API key provided: ab***cd."}, {}), "refused the API key"),
        ((400, {"error": {"message": "Your credit balance is too low to access the API."}}, {}), "no credit"),
        ((429, geminis(20, "GenerateRequestsPerDayPerProjectPerModel-FreeTier"), {}), "no credit or quota"),
        ((429, {"error": {"message": "Daily limit"}}, {"Retry-After": "7200"}), "wait 120 minutes: Daily limit"),
    ],
)
def test_what_no_retry_mends_ends_the_run_at_once(server, refusal, cause, monkeypatch):
    monkeypatch.setenv("COT_LAB_CONCURRENCY", "1")
    times = refusing(server, lambda: refusal)
    with pytest.raises(ModelError, match=f"^The server at .* {cause}"):
        replies(open_model("m", base_url=server.url, api_key="secret"), *map(str, range(30)))
    assert len(times) < 15  # a few more may leave before the run has heard of the first refusal


def test_a_quoted_prompt_about_keys_ends_nothing(server):
    refusal = 400, 'Flagged input: "invalid API key, and my credit balance is too low"'
    assert [bool(each.error) for each in replies(scripted(server, refusal, "fine"), "a", "b").values()].count(True) == 1


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("empty", [stream(), stream(" \n"), stream({"content": None}), stream({"reasoning": "Hm."})])
def test_a_reply_with_no_text_is_a_failed_call_and_is_not_kept(server, empty, raw, monkeypatch):
    monkeypatch.setattr(patience, "_FIRST_PAUSE", 0)
    with pytest.raises(ModelError, match="answered with no text"):
        ask(scripted(server, empty), raw=raw)
    assert ask(scripted(server, empty, "3."), raw=raw).text == "3."


def test_an_empty_reply_that_is_in_the_cache_is_asked_for_again(server):
    model = scripted(server, "The answer is 100.")
    for call in reasoned(model).calls:
        model._cache.put(model.fingerprint(), call.request, Reply("", "stop", "m"))
    assert reasoned(model).answer == "100"


def test_a_complete_rationale_needs_no_more_words(server):
    prompter = Prompter(scripted(server, stream(), " 100."), PromptStyle(format="plain"))
    chain = last(run([Probe.zero_shot(prompter, sums(1)[0]).write_on("So it is 100.")])).results[0]
    assert (chain.error, chain.answer, len(server.requests)) == (None, "100", 2)
