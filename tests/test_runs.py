"""Variants side by side, and stored runs, through the command and through Python."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import ROOT, SMALLEST, FakeServer, ScriptedModel, adder, atlas_of, prompt_of, sums, sums_csv, wait_until
from hypothesis import given
from hypothesis import strategies as st

import cot_core
from cot_core import InputError, ModelSpec, PromptStyle, QuestionSet, RunSpec, Variant
from cot_core.clustering.clusterer import Clusterer
from cot_core.methods.registry import all_methods
from cot_core.models.runner import last
from cot_core.runs.execution import execute
from cot_core.runs.run import Run
from cot_ui.cli.main import main

FOR_NUMBERS = [name for name, method in all_methods().items() if "number" in method.answer_types]
QUICK = {"samples": 2, "policy_epochs": 1, "policy_questions": 4, "batch_size": 2}


@pytest.fixture
def spec(tmp_path, server):
    """Writes a spec for these variants, with a pool of other sums beside it."""
    (tmp_path / "test.csv").write_text(sums_csv())
    rows = "".join(f"How much is {n} and 7?,{n + 7},By the book it is {n + 7}.\n" for n in range(10))
    (tmp_path / "pool.csv").write_text(f"question,answer,rationale\n{rows}")

    def write(*variants, **top):
        def lines(table):
            return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

        usual = {"model": "m", "base_url": server.url, "k": 2}
        tables = (f"[[variants]]\n{lines({'name': each['method'], **usual, **each})}" for each in variants)
        (path := tmp_path / "spec.toml").write_text(lines({"questions": "test.csv", **top}) + "".join(tables))
        return path

    return write


def test_two_models_on_two_servers_each_get_their_own_calls_and_key(lab, spec, server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "key-2")
    with FakeServer() as other:
        other.script = lambda body: "The answer is 0."
        path = spec({"method": "auto"}, {"method": "auto", "name": "weak", "model": "w", "base_url": other.url})
        found = lab("run", path, "--key", f"{other.url}=OTHER_KEY")
    (difference,) = found["differences"]
    assert [(m["accuracy"], m["rationales_from"]) for m in found["methods"].values()] == [(1, "m"), (0, "w")]
    assert [difference[name] for name in ("a", "b", "value", "n")] == ["auto", "weak", 1, 12]
    assert (difference["p"], difference["interval"][0] > 0.5) == (pytest.approx(2 / 2**12), True)
    assert {(headers["Authorization"], body["model"]) for headers, body in other.requests} == {("Bearer key-2", "w")}
    assert {(headers["Authorization"], body["model"]) for headers, body in server.requests} == {("Bearer none", "m")}


@pytest.mark.parametrize("method", FOR_NUMBERS)
def test_every_method_takes_a_pool_a_trigger_and_a_system_prompt(method, spec, server):
    wording = {"trigger": "Go line by line.", "system": "Be a tutor.", "format": "chat"}
    run = cot_core.run(cot_core.read_spec(spec({"method": method, **wording, **QUICK}, pool="pool.csv", limit=4)))
    assert run.state == "finished"
    for _, body in server.requests:
        assert body["messages"][0] == {"role": "system", "content": "Be a tutor."}
        assert "think step by step" not in str(body["messages"])
    drawn = {demo.question.text[:8] for answer in run.comparison.answers(method) for demo in answer.demos}
    assert drawn == {"How much"} or not run.spec.variants[0].draws_on_pool


def test_the_format_decides_what_a_server_is_sent(spec, server):
    sent = {}
    for form in ("plain", "chat"):
        cot_core.run(cot_core.read_spec(spec({"method": "auto", "format": form}, limit=1)))
        sent[form] = server.requests[-1][1]
    assert sent["plain"]["prompt"].count("Q: ") == 3
    assert [turn["role"] for turn in sent["chat"]["messages"]] == ["user", "assistant"] * 2 + ["user"]


@pytest.mark.parametrize("method", ["auto", "retrieval", "random"])
@pytest.mark.parametrize(("author", "words"), [("gold", "By the book"), ("teacher", "As a teacher")])
def test_the_chosen_author_writes_for_every_method_alike(lab, spec, server, method, author, words):
    server.script = lambda body: "As a teacher I say:" * (body["model"] == "teacher") + adder(prompt_of(body))
    found = lab("run", spec({"method": method, "rationales_from": author}, pool="pool.csv", limit=3))["methods"][method]
    assert [row["prompt"].count(words) for row in found["rows"]] == [2] * 3
    assert found["rationales_from"] == author
    assert sum(body["model"] == "m" for _, body in server.requests) == 3


def test_a_gpt3_recording_can_be_the_author(lab, spec, server, data):
    variant = {"method": "retrieval", "rationales_from": "gpt3:multiarith"}
    found = lab("run", spec(variant, pool="benchmark:multiarith", limit=2))["methods"]["retrieval"]
    assert ("GPT-3" in found["rationales_from"], len(server.requests)) == (True, 2)


def test_compare_takes_a_pool_or_splits_one_off(lab, spec, server, tmp_path):
    flags = ["compare", tmp_path / "test.csv", "--model", "m", "--base-url", server.url, "--k", 2]
    for method in lab(*flags, "--pool", tmp_path / "pool.csv", "--limit", 2)["methods"].values():
        assert [row["prompt"].count("Q: How much") for row in method["rows"]] == [2, 2]
    for method in lab(*flags, "--test-size", 4)["methods"].values():
        asked = [row["prompt"].rpartition("Q: ")[2].partition("\n")[0] for row in method["rows"]]
        assert [sum(text in row["prompt"] for row in method["rows"]) for text in asked] == [1] * 4


def test_failures_are_listed_left_out_and_retried(lab, spec, server):
    server.limited = {f"Q: What is {n} plus 100?\nA: The answer" for n in (1, 3, 5)}
    first = lab("run", spec({"method": "zero-shot"}, {"method": "zero-shot-cot"}))
    direct = first["methods"]["zero-shot"]
    assert (direct["accuracy"], direct["failed"], first["differences"][0]["n"]) == (1, ["2", "4", "6"], 9)
    assert [run["state"] for run in lab("runs")["runs"]] == ["failed"]
    server.limited, server.requests = set(), []
    again = lab("run", "--resume", first["run"])
    assert (again["state"], again["differences"][0]["n"], len(server.requests)) == ("finished", 12, 3)


def test_a_run_is_named_extended_compared_exported_and_deleted(lab, spec, tmp_path):
    first = lab("run", spec({"method": "zero-shot"}, limit=3, shuffle=True), "--name", "mine")
    more = lab("run", spec({"method": "auto"}), "--resume", first["run"], "--limit", 8)
    assert [len(method["rows"]) for method in more["methods"].values()] == [8, 8]
    assert more["methods"]["zero-shot"]["rows"][:3] == first["methods"]["zero-shot"]["rows"]
    second = lab("run", spec({"method": "random"}))["run"]
    lab("runs", second, "--rename", "Second try")
    assert [run["name"] for run in lab("runs")["runs"]] == ["Second try", "mine"]
    both = lab("runs", first["run"], "--against", second)
    assert [difference["n"] for difference in both["differences"]] == [8] * 3
    lab("runs", second, "--to", tmp_path / "run.csv")
    assert "What is 11 plus 100?" in (tmp_path / "run.csv").read_text("utf-8")
    lab("runs", second, "--delete")
    assert ([run.id for run in cot_core.list_runs()], main(["runs", second])) == ([first["run"]], 2)


@pytest.mark.slow
def test_a_killed_run_has_kept_each_answer_that_arrived(lab, spec, server):
    released = server.hold(lambda body: "is 11 plus" in prompt_of(body))
    with subprocess.Popen([sys.executable, ROOT / "app.py", "run", spec({"method": "zero-shot"})]) as process:
        server.wait_for_requests(12)
        wait_until(lambda: [run.answered for run in cot_core.list_runs()] == [11])
        process.kill()
    released.set()
    (run,) = lab("runs")["runs"]
    assert (run["state"], lab("run", "--resume", run["id"], "--no-cache")["model_calls"]) == ("unfinished", 1)


@pytest.mark.parametrize("form", [None, "plain", "chat"])
def test_the_snippet_sends_what_the_lab_sent(lab, spec, server, form):
    odd = {"system": 'It\'s {odd} """ \\n', "trigger": "Go on.", **({"format": form} if form else {})}
    run = cot_core.run(cot_core.read_spec(spec({"method": "auto", **odd}, pool="pool.csv", limit=1)))
    template, sent = cot_core.template_of(run), server.requests[-1][1]
    assert (len(template.demonstrations), template.score.value, template.prompt.count("{question}")) == (2, 1, 1)
    assert len(template.snippet.splitlines()) <= 10
    program = [sys.executable, "-I", "-c", template.script, sums()[0].text]
    assert "100" in subprocess.run(program, capture_output=True, text=True, check=True, env=os.environ).stdout
    part = "prompt" if form == "plain" else "messages"
    assert server.requests[-1][1][part] == sent[part]
    assert lab("runs", run.id, "--template")["snippet"] == template.snippet


def test_local_models_take_turns():
    order, atlas = [], atlas_of(sums(40))

    def local(spec):
        model = ScriptedModel(lambda prompt: order.append(spec.name) or adder(prompt))
        model.is_local = True
        return model

    variants = [Variant(name, "zero-shot-cot", ModelSpec(name)) for name in "ab"]
    last(execute(Run(RunSpec(atlas.question_set, None, variants)), local, Clusterer(atlases=[atlas])))
    assert order == ["a"] * 80 + ["b"] * 80


def test_a_real_model_gets_its_chat_template():
    model = ModelSpec(SMALLEST, max_tokens=8)
    variants = [Variant(form, "zero-shot", model, PromptStyle(format=form)) for form in ("plain", "chat")]
    plain, chat = (
        cot_core.run(RunSpec(QuestionSet("one", tuple(sums(1))), None, variants)).comparison.rows[0].answers.values()
    )
    assert chat.calls[0].reply.prompt_tokens > plain.calls[0].reply.prompt_tokens + 10


def test_questions_with_one_id_keep_their_own_answers(server):
    questions = QuestionSet("same ids", tuple(replace(question, id="x") for question in sums(3)))
    run = cot_core.run(RunSpec(questions, None, [Variant("a", "zero-shot", ModelSpec("m", server.url))]))
    assert [answer.answer for answer in cot_core.open_run(run.id).comparison.answers("a")] == ["100", "101", "102"]


@pytest.mark.parametrize(
    ("variants", "top", "cause"),
    [
        ([{"method": "auto", "triger": "Go."}], {}, "Is it “trigger”"),
        ([{"method": "auto", "limit": 3}], {}, "belongs above the first"),
        ([{"method": "auto"}] * 2, {}, "2 variants are called “auto”"),
        ([{"method": "magic"}], {}, "no method “magic”"),
        ([{"method": "auto", "format": "xml"}], {}, "format"),
        ([{"method": "auto", "rationales_from": "gold"}], {}, "no question with a gold answer and a gold rationale"),
        ([{"method": "auto"}], {"pool": "missing.csv"}, "missing.csv"),
        ([], {}, "“variants” is missing"),
    ],
)
def test_a_bad_spec_exits_with_2_and_leaves_no_run(spec, capsys, variants, top, cause):
    assert main(["run", str(spec(*variants, **top))]) == 2
    assert (cause in capsys.readouterr().err, cot_core.list_runs()) == (True, [])


_LINES = ['questions = "sample:word-problems"', "[[variants]]", 'name = "a"', 'method = "auto"', "k = 0", "k = 1e9"]
_LINES += ["limit = -1", "variants = [1]", 'model = ""', 'base_url = "x"', "seed = true", "= =", 'pool = "\\u0000"']
_LINES += ['rationales_from = " "', "test_size = 999", "temperature = nan", 'demos = "."', 'written = "~nobody/x"']


@given(st.lists(st.sampled_from(_LINES), max_size=3), st.lists(st.sampled_from(_LINES), max_size=3))
def test_any_spec_is_read_or_gets_a_plain_error(tmp_path_factory, top, below):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_text("\n".join([*top, *_LINES[:4], *below]))
    try:
        assert cot_core.read_spec(path).asked
    except InputError as error:
        assert "any.toml" in str(error)
