"""The search for the best prompt, and saved prompts."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ScriptedModel, adder, prompt_of, sums, sums_csv

import cot_core
from cot_core import DemoSettings, InputError, MethodSettings, ModelSpec, QuestionSet, RunSpec, Variant
from cot_core.methods.registry import all_methods
from cot_core.models import catalog
from cot_core.optimize.result import Price
from cot_ui.cli.main import main

STORED = Path(__file__).parent / "stored"


def needs_right_chains(prompt):
    """Alone it gets every other question right. Behind examples with steps, it is right if they all are."""
    *shown, (number, _) = re.findall(r"is (\d+) plus 100\?\nA:(.*?)(?=\n\nQ:|\Z)", prompt, re.DOTALL)
    is_helped = shown and all(f"comes to {int(n) + 100}" in chain for n, chain in shown)
    total = int(number) + 100 if is_helped or (not shown and int(number) % 2) else 999
    return f"It comes to {total}. The answer is {total}."


@pytest.fixture
def flags(server):
    return "--model", "m", "--base-url", server.url


@pytest.fixture
def here(monkeypatch):
    """A scripted model in this process, which is far quicker than a server."""
    monkeypatch.setitem(catalog._local_models, "scripted", model := ScriptedModel(needs_right_chains))
    return model


def written(path, text):
    path.write_text(text)
    return path


def test_the_search_finds_what_helps_and_the_file_sends_what_the_run_sent(lab, server, flags, tmp_path, monkeypatch):
    monkeypatch.setenv("COT_LAB_API_KEY", "the-key")
    server.script, out = lambda body: needs_right_chains(prompt_of(body)), tmp_path / "best.cotprompt"
    found = lab(
        "optimize",
        written(tmp_path / "q.csv", sums_csv(60)),
        "--out",
        out,
        "--budget",
        600,
        "--price",
        1,
        2,
        "--no-cache",
        *flags,
    )
    test = found["test"]
    assert found["winner"].startswith("Verified") and found["recommended"] == found["winner"]
    assert (test["n"], test["accuracy"]) == (30, 1) and test["baseline"] < 0.7 and test["p"] < 0.01
    assert found["model_calls"] == len(server.requests) <= 600
    assert found["cost"]["money"] == pytest.approx(found["cost"]["calls"] * (7 + 2 * 3) / 1e6)

    *rounds, final = map(cot_core.open_run, found["runs"])
    asked = [question.text for run in (*rounds, final) for question in run.spec.asked.values()]
    assert len(asked) == len(set(asked))
    for run in (*rounds, final):
        assert not set(run.spec.pool.questions) & {*run.spec.asked.values(), *final.spec.asked.values()}

    with zipfile.ZipFile(out) as archive:
        assert not any(b"the-key" in archive.read(name) for name in archive.namelist())
    questions = "question,answer\n" + "".join(f"{q.text},{q.gold}\n" for q in final.spec.asked.values())
    server.requests.clear()
    rows = lab("ask", out, written(tmp_path / "test.csv", questions), "--no-cache")["rows"]
    assert [row["prompt"] for row in rows] == [each.prompt for each in final.comparison.answers(found["winner"])]
    assert len(server.requests) == 30 and not any("the-key" in str(headers) for headers, _ in server.requests)
    assert len(cot_core.list_runs()) == len(found["runs"])
    assert cot_core.load_prompt(out)("What is 500 plus 100?").answer == "600"


def test_the_test_questions_answers_do_not_choose_the_winner(lab, here, tmp_path):
    flags, file = ("--model", here.name), written(tmp_path / "q.csv", sums_csv(50))
    found = []
    for gold in (lambda n: n + 100, lambda n: 999):
        test = written(
            tmp_path / "t.csv",
            "question,answer\n" + "".join(f"What is {n} plus 100?,{gold(n)}\n" for n in range(40, 60)),
        )
        found.append(lab("optimize", file, "--test", test, "--out", tmp_path / "p", "--budget", 600, *flags))
    assert found[0]["candidates"] == found[1]["candidates"] and found[0]["winner"] == found[1]["winner"]
    assert found[1]["recommended"] == "zero-shot-cot" and found[1]["verdict"].startswith("Use the plain prompt.")


@pytest.mark.parametrize("budget", [100, 400])
@pytest.mark.parametrize("script", [adder, lambda prompt: "Either 1 or 2, or not."])
def test_if_nothing_beats_the_plain_prompt_it_says_so_within_any_budget(here, budget, script):
    here.script, questions = script, QuestionSet("sums", tuple(sums(100)))
    found = cot_core.find_best_prompt(questions, ModelSpec(here.name), budget=budget, cache=False)
    assert (found.winner.name, found.test.state) == ("zero-shot-cot", "finished")
    assert re.match(r"Nothing beat the plain prompt.*about \d+ test questions", found.verdict)
    assert len(here.requests) <= budget


def test_an_interrupted_search_goes_on_as_it_would_have(here):
    questions = QuestionSet("sums", tuple(sums(130)))
    own = [Variant("Mine", "zero-shot-cot", ModelSpec(here.name), cot_core.PromptStyle("Add them."))]

    def search(report=lambda _: None):
        return cot_core.find_best_prompt(
            questions, ModelSpec(here.name), budget=1000, candidates=own, cache=False, report=report
        )

    def interrupt(message):
        if message.startswith("Round 2"):
            raise KeyboardInterrupt

    whole, calls = search(), len(here.requests)
    with pytest.raises(KeyboardInterrupt):
        search(interrupt)
    resumed = search()
    assert resumed.candidates == whole.candidates and "Mine" in [each.variant.name for each in whole.candidates]
    assert len({each.score.total for each in whole.candidates}) > 2, "the losers are dropped early"
    assert (resumed.verdict, len(cot_core.list_runs())) == (whole.verdict, 2 * len(whole.runs))
    assert len(here.requests) < 2.3 * calls


@pytest.mark.parametrize(
    ("count", "more", "said"),
    [
        (9, [], "at least 16 different questions"),
        (40, ["--budget", "5"], "at least 100 calls"),
        (40, ["--price", "x"], "two numbers"),
        (40, ["--out", "no/where"], "Cannot write"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_any_call(server, flags, tmp_path, capsys, count, more, said):
    assert (
        main(
            ["optimize", str(written(tmp_path / "q.csv", sums_csv(count))), "--out", str(tmp_path / "p"), *flags, *more]
        )
        == 2
    )
    assert said in capsys.readouterr().err and not server.requests


def test_a_server_that_fails_gives_no_winner_and_no_file(server, flags, tmp_path, capsys):
    server.script = lambda body: (401, "bad key")
    assert main(["optimize", str(written(tmp_path / "q.csv", sums_csv(40))), "--out", str(tmp_path / "p"), *flags]) == 2
    assert "No prompt was saved" in capsys.readouterr().err and not (tmp_path / "p").exists()


def test_every_column_can_be_saved_and_sends_what_it_sent(here, tmp_path):
    here.script = lambda prompt: f" It comes to{adder(prompt + ' is')} The answer is{adder(prompt + ' is')}"
    settings, demos = MethodSettings(2, batch_size=2, policy_epochs=1), DemoSettings(k=2)
    names = [name for name, method in all_methods().items() if "number" in method.answer_types]
    variants = [Variant(name, name, ModelSpec(here.name), settings=settings, demonstrations=demos) for name in names]
    sampled = replace(
        variants[0], name="votes", method="self-consistency", settings=replace(settings, base="verified-auto")
    )
    names, variants = [*names, "votes"], [*variants, sampled]
    run = cot_core.run(RunSpec(QuestionSet("sums", tuple(sums(24))), None, variants, 4))
    asked = QuestionSet("asked", tuple(question.without_gold() for question in run.spec.asked.values()))
    for name in names:
        cot_core.save_prompt(cot_core.open_run(run.id), tmp_path / "p", name)
        prompt = cot_core.load_prompt(tmp_path / "p")
        again = prompt.run(asked)
        sent = [
            [[call.request for call in each.calls] for each in own.comparison.answers(name)] for own in (run, again)
        ]
        assert (sent[0], again.calls["live"], prompt.score) == (sent[1], 0, run.comparison.accuracy(name)), name


def test_a_saved_retrieval_prompt_chooses_for_each_question(lab, server, flags, tmp_path):
    run = lab("compare", written(tmp_path / "q.csv", sums_csv()), "--methods", "retrieval", "--k", 1, *flags)["run"]
    lab("runs", run, "--save-prompt", tmp_path / "p")
    prompt = cot_core.load_prompt(tmp_path / "p", cache=False)
    shown = [prompt(f"What is {number} plus 100 exactly?").demos[0].question.text for number in (3, 11)]
    assert shown == ["What is 3 plus 100?", "What is 11 plus 100?"]


def test_a_file_that_is_no_prompt_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a prompt that CoT Lab saved"):
        cot_core.load_prompt(written(tmp_path / "p", "print(1)"))
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("prompt.json", json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer version"):
        cot_core.load_prompt(tmp_path / "new")


def test_a_format_1_prompt_still_answers(server):
    prompt = cot_core.load_prompt(STORED / "format-1.cotprompt", model=ModelSpec("m", server.url))
    answer = prompt("What is 500 plus 100?")
    assert (answer.answer, len(answer.demos), len(server.requests), prompt.score.total) == ("600", 2, 1, 4)


def test_prices_as_people_type_them():
    assert {Price.read(text) for text in ("0.15 0.6", "$0.15 / $0.60", "0.15, 0.6", "0,15 0,60")} == {Price(0.15, 0.6)}
