"""A server on loopback that makes the faults of OpenAI, OpenRouter, Mistral, vLLM and Ollama on request."""

import json
import logging
import threading
import time

import pytest
from helpers import FakeServer, free_port, prompt_of, sums

from cot_core import InputError, ModelError, open_model
from cot_core.models import server as server_model
from cot_core.models.greeting import greeting
from cot_core.models.protocol import Request
from cot_core.models.runner import last, run
from cot_core.models.stopping import cut_at_stop
from cot_core.prompts.prompter import Prompter

KEY = "sk-test-0123456789"
THOUGHT = "The examples go\nQ: like this, so"


def ask(model, *prompts, **fields):
    """The first prompt's reply."""
    return replies(model, *prompts or ["Q: 1 and 2?\nA:"], **fields)[0]


def replies(model, *prompts, **fields):
    def recipe(prompt):
        return (yield Request(prompt, 20, ("\nQ:",), **fields))

    return last(run(map(recipe, prompts), model)).results


def reasoned(model):
    return last(run([Prompter(model).zero_shot_chain(sums(1)[0])])).results[0]


def scripted(server, *results, **options):
    queued = list(results)
    server.script = lambda body: queued.pop(0) if len(queued) > 1 else queued[0]
    return open_model("m", base_url=server.url, **options)


def stream(*deltas, reason="stop"):
    chunks = [{"delta": {"content": delta} if isinstance(delta, str | list) else delta} for delta in deltas]
    return [*chunks, {"delta": {}, "finish_reason": reason}]


def test_passing_trouble_is_retried(server):
    broken_off = [{"delta": {"content": "The answer is 1"}}]
    reply = ask(scripted(server, (429, "slow down"), (503, "busy"), broken_off, "12."))
    assert (reply.text, reply.finish, reply.prompt_tokens, len(server.requests)) == ("12.", "stop", 7, 4)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ((500, "on fire"), "500: on fire"),
        *((stream("It is 1", reason=word), "content filter") for word in ("content_filter", "content_filter: SAFETY")),
        *((stream("It is 1", reason=word), word) for word in ("abort", "error", "insufficient_system_resource", "new")),
        (stream({"refusal": "I can't "}, {"refusal": "help."}), "refused: I can't help"),
        (stream([{"type": "refusal", "refusal": "No."}]), "refused: No"),
    ],
)
def test_a_failure_is_no_reply_and_is_never_cached(server, result, cause):
    with pytest.raises(ModelError, match=cause):
        ask(scripted(server, result))
    assert [ask(scripted(server, "fine")).origin for _ in range(2)] == ["live", "cached"]


@pytest.mark.parametrize(("reason", "finish"), [("eos", "stop"), ("STOP", "stop"), ("model_length", "length")])
def test_other_words_for_a_finish(server, reason, finish):
    assert ask(scripted(server, stream("3", reason=reason))).finish == finish


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "refused the API key"), (403, "does not let"), (404, "model's name"), (400, "400")]
)
def test_a_refusal_names_its_cause_and_never_the_key(server, status, cause):
    with pytest.raises(ModelError, match=cause) as raised:
        ask(scripted(server, (status, f"bad {KEY}"), api_key=KEY))
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


def test_a_flagged_prompt_fails_alone_and_the_key_is_not_blamed(server):
    flagged = {"code": 403, "message": 'm requires moderation. Your input was flagged for "violence"'}
    server.script = lambda body: (403, flagged) if prompt_of(body) == "flagged" else "fine"
    found = replies(open_model("m", base_url=server.url, api_key=KEY), "flagged", "other")
    assert ("violence" in found[0].error, "key" in found[0].error, found[1].text) == (True, False, "fine")


@pytest.mark.parametrize(
    "refusal",
    [(429, {"message": "Check your plan", "code": "insufficient_quota"}), (402, "Check your plan")],
)
def test_a_spent_quota_ends_the_run_at_once(server, refusal, monkeypatch):
    monkeypatch.setenv("COT_LAB_CONCURRENCY", "1")
    with pytest.raises(ModelError, match="no credit or quota left: Check your plan"):
        ask(scripted(server, refusal))
    assert len(server.requests) == 1


def test_a_dead_server(monkeypatch):
    monkeypatch.setattr("cot_core.models.remote.patience.RETRIES", 0)
    with pytest.raises(ModelError, match="cannot be reached"):
        ask(open_model("m", base_url=f"http://127.0.0.1:{free_port()}/v1"))


@pytest.fixture
def impatient(monkeypatch):
    assert server_model.SECONDS_OF_SILENCE + server_model.SECONDS_FOR_A_SIGN_OF_LIFE < 30
    monkeypatch.setattr(server_model, "SECONDS_OF_SILENCE", 0.3)
    monkeypatch.setattr(server_model, "SECONDS_FOR_A_SIGN_OF_LIFE", 1)


def test_a_silent_server_is_reported_and_can_come_back(server, impatient):
    released, model = server.fall_silent(), scripted(server, "fine")
    with pytest.raises(ModelError, match="does not answer at all"):
        ask(model, *"abcdef")
    released.set()
    assert ask(model).text == "fine"


def test_a_slow_model_on_a_live_server_is_waited_for(server, impatient):
    def recipe():
        return (yield Request("slow", 5))

    released, notices = server.hold(), set()
    for progress in run([recipe()], scripted(server, "at last")):
        notices |= {progress.status} - {None}
        if any("for 0 s" in notice for notice in notices) and not released.is_set():
            threading.Timer(1.5, released.set).start()
    assert progress.results[0].text == "at last"
    assert all("Still waiting" in notice for notice in notices)
    assert len(server.requests) == 1


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://127.0.0.1:x/v1", "http://me:pw@127.0.0.1/v1"])
def test_a_bad_address(url):
    with pytest.raises(InputError, match="address"):
        open_model("m", base_url=url)


def test_keys_go_only_where_they_were_meant_to(server, monkeypatch, home, caplog):
    caplog.set_level(logging.DEBUG)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "COT_LAB_API_KEY"):
        monkeypatch.setenv(name, "from-the-environment")
    custom = ("Authorization", "X-Api-Key", "User-Agent")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(f"{name}: from-the-environment" for name in custom))
    with FakeServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        ask(scripted(server, "hi"))
        ask(scripted(server, "hi", api_key=KEY), "other")
    assert "from-the-environment" not in "".join(str(headers) for headers, _ in server.requests)
    assert (server.requests[1][0]["Authorization"], proxy.connections) == (f"Bearer {KEY}", 0)
    assert KEY.encode() not in b"".join(file.read_bytes() for file in home.glob("replies*")) + caplog.text.encode()


def test_a_redirect_to_another_server_leaves_the_key_behind(server):
    class Moved(server.RequestHandlerClass):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", f"{server.url}/chat/completions")
            self.end_headers()

    with FakeServer() as first:
        first.RequestHandlerClass = Moved
        assert ask(open_model("m", base_url=first.url, api_key=KEY)).error is None
    assert server.requests[0][0]["Authorization"] is None


def test_refused_parameters_are_dropped_and_stop_still_applies(server):
    def script(body):
        if "max_tokens" in body:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if "temperature" in body:
            return 400, "Unsupported value: 'temperature' does not support 0. Only the default (1) value is supported."
        if "stream_options" in body:
            return 422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs", "input": body}]}
        return (400, "Unsupported parameter: 'stop'") if "stop" in body else "3.\nQ: And next?"

    server.script = script
    model = open_model("m", base_url=server.url)
    assert [ask(model, prompt).text for prompt in ("one", "two")] == ["3.", "3."]
    assert server.requests[-1][1]["max_completion_tokens"] == 20


@pytest.mark.parametrize(
    "message",
    [
        "Invalid 'temperature': decimal above maximum value. Expected a value <= 1, but got 1.5 instead.",
        "temperature must be in [0, 1]",
        "temperature 1.5 is not allowed: it must be between 0 and 1",
    ],
)
def test_a_temperature_out_of_range_is_an_error_and_is_not_dropped(server, message):
    server.script = lambda body: (400, message) if body.get("temperature", 0) > 1 else "fine"
    model = open_model("m", base_url=server.url)
    with pytest.raises(ModelError, match="temperature"):
        ask(model, temperature=1.5)
    ask(model, temperature=0.5)
    assert [body["temperature"] for _, body in server.requests] == [1.5, 0.5]


def thinker(form):
    """A server whose stop strings fire in thinking, as real ones do."""

    def script(body):
        stopped = any(marker in THOUGHT for marker in body.get("stop", ()))
        thought = THOUGHT.partition("\nQ:")[0] if stopped else THOUGHT
        thinking, closing = {
            "reasoning": ({"reasoning": thought}, ""),
            "reasoning_content": ({"reasoning_content": thought}, "\n\n"),
            "parts": ([{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}], ""),
            "tags": (f"<think>{thought}", "</think>\n"),
            "opened by the template": (thought, "</think>\n"),
            "hidden": ("", ""),
        }[form]
        return stream(thinking) if stopped else stream(thinking, f"{closing}It is 3.\nQ: And next?")

    return script


@pytest.mark.parametrize("form", ["reasoning", "reasoning_content", "parts", "tags", "opened by the template"])
def test_a_stop_string_ends_the_reply_and_not_the_thinking(server, form):
    server.script = thinker(form)
    model = open_model("m", base_url=server.url)
    for prompt in ("first", "second"):
        assert ask(model, prompt).text.endswith(f"{THOUGHT}</think>\nIt is 3.")
    assert len(server.requests) == 2


@pytest.mark.parametrize("form", ["reasoning", "tags", "hidden"])
def test_a_model_that_thinks_only_now_and_then_is_asked_again(server, form):
    model = scripted(server, "No thought.")
    ask(model, "easy")
    server.script = thinker(form)
    assert ask(model, "hard").text.endswith("It is 3.")
    assert ["stop" in body for _, body in server.requests] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("3.\nQ: Next? <think>a</think> 5", "3."),
        ("<think>a\nQ: b", None),
        ("[THINK]a\nQ: b[/THINK]3.\nQ: c", "[THINK]a\nQ: b[/THINK]3."),
        ("<think>a</think>\n\nQ: 1 and 2?\nA: 3.", None),
    ],
)
def test_where_a_stop_string_counts(text, kept):
    assert cut_at_stop(text, ("\nQ:",)) == ((kept, True) if kept else (text, False))


def test_thinking_that_spends_the_budget_is_cut_off_and_not_read(server):
    spent = (400, "Could not finish the message because max_tokens or model output limit was reached.")
    for result in (stream({"reasoning_content": "The answer is 7. Or"}, reason="length"), spent):
        chain = reasoned(scripted(server, result, cache=False))
        assert (chain.cut_off, chain.answer, chain.error) == (True, None, None)


@pytest.mark.parametrize(
    "to_few_tokens",
    [
        stream(reason="length"),
        (400, "Could not finish the message because max_tokens or model output limit was reached."),
        (400, "max_tokens must be greater than the thinking budget"),
    ],
)
def test_a_reasoning_model_passes_the_greeting(server, to_few_tokens):
    server.script = lambda body: to_few_tokens if body["max_tokens"] < 100 else "Hello."
    assert last(run([greeting(open_model("m", base_url=server.url))])).results[0].error is None


def test_content_in_parts(server):
    parts = [{"type": "text", "text": "It is "}, {"type": "reference", "reference_ids": [1]}, {"text": "3"}]
    assert ask(scripted(server, stream(parts, [], "."))).text == "It is 3."


def test_half_an_emoji_is_joined_or_replaced(server):
    model = scripted(server, stream("Good \ud83d", "\ude00 and \ud83d", " so the answer is 5."))
    for _ in ("live", "cached"):
        chain = reasoned(model)
        assert (chain.calls[0].reply.text, chain.answer) == ("Good 😀 and \ufffd so the answer is 5.", "5")


def test_stopped_calls_that_hang_do_not_hold_up_the_next_run(server):
    model, stopped = scripted(server, "ok"), threading.Event()
    server.hold(lambda body: prompt_of(body) != "next")
    for number in range(4):
        model.submit(Request(str(number), 5), lambda event: None, stopped)
    server.wait_for_requests(4)
    stopped.set()
    assert ask(model, "next").text == "ok"


def test_at_most_four_requests_are_under_way(server):
    busy, peak, four = [], [], threading.Barrier(4, timeout=20)

    def script(body):
        busy.append(body)
        peak.append(len(busy))
        four.wait()
        time.sleep(0.05)
        busy.pop()
        return "ok"

    server.script = script
    ask(open_model("m", base_url=server.url), *map(str, range(12)))
    assert max(peak) == 4


@pytest.mark.parametrize("tokens", [4096, 2050, 2051, 4098, 1500])
def test_a_prompt_that_ollama_cut_is_no_answer_where_only_v1_is_served(server, tokens):
    server.extra, server.prompt_tokens = {"system_fingerprint": "fp_ollama"}, 2100
    model, prompt = open_model("m", base_url=server.url, cache=False), "word " * 2000
    assert ask(model, prompt).error is None
    server.prompt_tokens = tokens
    with pytest.raises(ModelError, match="truncated the prompt"):
        ask(model, prompt)


class _OllamasOwn:
    """What Ollama 0.17 was seen to do with a context of 100 tokens. test_real_servers.py asks the real one."""

    def do_GET(self):
        self._send(200, {"version": "0.17.7"})

    def do_POST(self):
        if self.path.startswith("/v1"):
            return super().do_POST()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.receive(self.headers, body)
        if body["truncate"] is False and len(str(body.get("messages"))) > 400:
            return self._send(400, {"error": "the input length exceeds the context length"})
        self._begin(200, "application/x-ndjson")
        words = {"response": " 3.\u2028"} if body.get("raw") else {"message": {"thinking": "Add.", "content": "3."}}
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 2050, "eval_count": 2}
        self.wfile.write("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (words, end)).encode())
        return None


def test_ollama_is_told_not_to_cut_and_not_to_wrap_a_plain_prompt(server):
    server.extra = {"system_fingerprint": "fp_ollama"}
    server.RequestHandlerClass = type("Handler", (_OllamasOwn, server.RequestHandlerClass), {})
    model = open_model("m", base_url=server.url)
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(model, turns=(("user", "word " * 100), ("assistant", "ok"), ("user", "Hi")))
    assert [ask(model).text, ask(model, raw=True).text] == ["<think>Add.</think>\n3.", " 3.\u2028"]
