import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import SMALLEST, free_port, serving

import cot_core
from cot_core import InputError, ModelError, open_model
from cot_core.models import hub
from cot_core.models.protocol import Request
from cot_core.models.runner import last, run

KEY = "sk-test-0123456789"


def ask(model, *prompts):
    def recipe(prompt):
        return (yield Request(prompt, 20, ("\nQ:",)))

    results = last(run(map(recipe, prompts or ["Q: 1 and 2?\nA:"]), model)).results
    return results[0]


def scripted(server, *results, **options):
    queued = list(results)
    server.script = lambda body: queued.pop(0) if len(queued) > 1 else queued[0]
    return open_model("m", base_url=server.url, **options)


def test_a_real_server(tmp_path):
    port, folder = free_port(), str(hub.fetch(SMALLEST, print))
    program = str(Path(sys.executable).with_name("transformers"))
    command = [program, "serve", folder, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with serving(command, f"http://127.0.0.1:{port}/health", tmp_path / "log"):
        model = open_model(folder, base_url=f"http://127.0.0.1:{port}/v1", max_tokens=24)
        assert "Paris" in cot_core.generate(["The capital of France is"], model, max_tokens=6).outputs[0]
        first, again = (cot_core.compare(cot_core.load_sample(), ["zero-shot-cot"], model, limit=2) for _ in range(2))
    assert (first.calls, again.calls) == ({"live": 4}, {"cached": 4})
    assert 0 < first.answering_cost("zero-shot-cot").output_tokens <= 4 * 24


def test_passing_trouble_is_retried(server):
    broken_off = [{"delta": {"content": "The answer is 1"}}]
    reply = ask(scripted(server, (429, "slow down"), (503, "busy"), broken_off, "12."))
    assert (reply.text, reply.finish, reply.prompt_tokens, len(server.requests)) == ("12.", "stop", 7, 4)


def test_an_error_is_never_cached(server):
    with pytest.raises(ModelError, match="500: on fire"):
        ask(scripted(server, (500, "on fire")))
    assert [ask(scripted(server, "fine")).origin for _ in range(2)] == ["live", "cached"]


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "refused the API key"), (403, "does not let"), (404, "model's name"), (400, "400")]
)
def test_a_refusal_names_its_cause_and_never_the_key(server, status, cause):
    with pytest.raises(ModelError, match=cause) as raised:
        ask(scripted(server, (status, f"bad {KEY}"), api_key=KEY))
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


def test_a_dead_server():
    with pytest.raises(ModelError, match="cannot be reached"):
        ask(open_model("m", base_url=f"http://127.0.0.1:{free_port()}/v1"))


@pytest.mark.parametrize("url", ["localhost:11434", "http://", "http://127.0.0.1:x/v1", "http://me:pw@127.0.0.1/v1"])
def test_a_bad_address(url):
    with pytest.raises(InputError, match="address"):
        open_model("m", base_url=url)


def test_keys_go_only_where_they_were_meant_to(server, monkeypatch, home):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "COT_LAB_API_KEY"):
        monkeypatch.setenv(name, "from-the-environment")
    ask(scripted(server, "hi"))
    ask(scripted(server, "hi", api_key=KEY), "other")
    assert "from-the-environment" not in "".join(str(headers) for headers, _ in server.requests)
    assert server.requests[1][0]["Authorization"] == f"Bearer {KEY}"
    assert KEY.encode() not in b"".join(file.read_bytes() for file in home.glob("replies*"))


def test_refused_parameters_are_dropped_and_stop_still_applies(server):
    def script(body):
        if "max_tokens" in body:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        refused = [name for name in ("temperature", "stop") if name in body]
        return (400, f"Unsupported parameter: '{refused[0]}'") if refused else "3.\nQ: And next?"

    server.script = script
    assert ask(open_model("m", base_url=server.url)).text == "3."
    assert server.requests[-1][1]["max_completion_tokens"] == 20


def test_thinking_that_spends_the_budget_is_cut_off_and_not_read(server):
    model = scripted(server, [{"delta": {"reasoning_content": "The answer is 7. Or"}, "finish_reason": "length"}])
    (row,) = cot_core.compare(cot_core.load_sample(), ["zero-shot-cot"], model, limit=1).rows
    assert row.answers["zero-shot-cot"].outcome == "cut_off"


def test_stopped_calls_that_hang_do_not_hold_up_the_next_run(server):
    released, stopped = threading.Event(), threading.Event()
    server.script = lambda body: "ok" if body["messages"][0]["content"] == "next" else released.wait(600) and "late"
    model = open_model("m", base_url=server.url)
    for number in range(4):
        model.submit(Request(str(number), 5), lambda event: None, stopped)
    while len(server.requests) < 4:
        time.sleep(0.01)
    stopped.set()
    assert ask(model, "next").text == "ok"
    released.set()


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


def test_a_prompt_that_ollama_cut_is_no_answer(server):
    server.extra = {"system_fingerprint": "fp_ollama"}
    model = open_model("m", base_url=server.url, cache=False)
    assert ask(model).error is None
    server.prompt_tokens = 4096
    with pytest.raises(ModelError, match="cut the prompt"):
        ask(model)
