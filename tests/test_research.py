"""What a researcher needs: studies from Python and at full size, tables with seeds, and plain arguments."""

import csv
import re
from dataclasses import replace
from statistics import stdev
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from helpers import ODD, ScriptedModel, adder, atlas_of, carried_out, executing, prompt_of, spec_on, sums, sums_csv

import cot_core
from cot_core import DemoSettings, InputError, LabError, ModelSpec, PromptStyle, QuestionSet, RunSpec, Variant
from cot_core.optimize.saved_prompt import prompt_of as prompt_of_run
from cot_core.questions.benchmarks import BENCHMARKS
from cot_core.runs import dry_run
from cot_core.runs.spec import methods_spec
from cot_core.store.recording import table
from cot_core.store.table_pack import SetMarks, TablePack, read_table_pack, shipped_table
from cot_core.studies.conducting import STUDIES, conduct, count_calls, finding_of
from cot_core.studies.study import StudySettings
from cot_ui.cli.documents import of_pooled
from cot_ui.web.views.studies import heat_map_html

ROWS = [{"question": question.text, "answer": int(question.gold)} for question in sums()]


def fickle(prompt):
    """Right unless its first demonstration has an odd number, so that seeds differ."""
    return " The answer is 0." if int(re.search(r"\d+", prompt)[0]) % 2 else adder(prompt)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_study_from_python_resumes_and_is_written_with_its_seeds(server, tmp_path):
    server.script = lambda body: fickle(prompt_of(body))
    model, given = cot_core.open_model("m", base_url=server.url), {"methods": ["random"], "seeds": 3, "k": 2}
    with pytest.raises(LabError, match="cap of 30"):
        cot_core.study("reasoning", ROWS, model, max_calls=30, **given)
    found = cot_core.study("reasoning", ROWS, ModelSpec("m", server.url), **given)
    assert [run.id for run in cot_core.list_runs()] == [found.runs[0].id]
    assert found.model_calls == len(server.requests) - 30

    by_seed = found.to_dataframe().groupby("seed").correct.mean().to_dict()
    assert list(by_seed) == [192, 193, 194] and len(set(by_seed.values())) > 1
    for ending in ("csv", "tex", "svg"):
        cot_core.export(found, tmp_path / f"table.{ending}")
    row, spread = rows_of(tmp_path / "table.csv")[0], stdev(by_seed.values())
    assert {seed: float(row[f"seed_{seed}"]) for seed in by_seed} == pytest.approx(by_seed)
    assert float(row["sd"]) == pytest.approx(spread) == found.scores_dataframe().sd[0]
    figures = [f"{100 * value:.1f}" for value in by_seed.values()]
    assert " & ".join([*figures, f"{100 * float(row['value']):.1f}", f"{100 * spread:.1f}"]) in (
        tmp_path / "table.tex"
    ).read_text("utf-8")
    assert f"± {100 * spread:.1f} ({', '.join(figures)})" in "".join(
        ElementTree.parse(tmp_path / "table.svg").getroot().itertext()
    )


def test_a_runs_seeds_are_one_condition_and_its_names_stay_text(tmp_path):
    atlas, odd = atlas_of(sums()), f"50% _x_ \\input{{y}} {ODD}"
    variants = [Variant(f"s{seed}", "random", demonstrations=DemoSettings(2, seed)) for seed in (192, 5)]
    spec = RunSpec(atlas.question_set, None, [*variants, Variant(odd, "zero-shot")])
    run = carried_out(spec, atlas, ScriptedModel(fickle))
    assert [(score.condition, list(score.by_seed)) for score in run.scores] == [
        ("Random-Q-CoT", [192, 5]),
        (odd, [192]),
    ]
    for ending in ("csv", "tex", "svg"):
        cot_core.export(run, tmp_path / f"run.{ending}")
    answers = rows_of(tmp_path / "run.csv")
    assert (len(answers), float(answers[0]["sd_over_seeds"])) == (36, run.scores[0].sd)
    assert r"50\% \_x\_ \textbackslash{}input\{y\}" in (tmp_path / "run.tex").read_text("utf-8")
    assert odd in ElementTree.parse(tmp_path / "run.svg").getroot().itertext()
    for shown in (run, run.comparison):
        assert len(repr(shown)) < 600 and "<table>" in shown._repr_html_() and "<img" not in shown._repr_html_()


def test_the_commands_write_scores(lab, server, tmp_path):
    (file := tmp_path / "sums.csv").write_text(sums_csv())
    flags, out = ("--base-url", server.url, "--model", "m", "--k", 2), tmp_path / "out.csv"
    document = lab("study", "choice", file, "--limit", "all", "--seeds", 2, "--to", out, *flags)
    assert document["charts"][0]["points"][0]["by_seed"] == {"192": 1, "193": 1}
    assert {(row["n"], row["sd"]) for row in rows_of(out)} == {("12", "0.0")}
    lab("compare", file, "--methods", "zero-shot", "--to", out, "--rows", "scores", *flags)
    assert [(row["condition"], row["value"]) for row in rows_of(out)] == [("Zero-Shot", "1.0")]


def test_a_study_too_large_to_count_is_estimated(monkeypatch):
    def counted():
        atlases = [atlas_of(sums(count)) for count in (200, 100)]
        setup = StudySettings(atlases[0], ModelSpec(), others=atlases[1:], methods=["zero-shot-cot"])
        return count_calls(STUDIES["reasoning"], setup, lambda _: cot_core.open_model(cache=False))[0]

    assert counted() == 600
    monkeypatch.setattr(dry_run, "MOST_COUNTED", 200)
    monkeypatch.setattr("cot_core.models.runner._REPORT_EVERY", 0)
    assert 500 < counted() < 800


def test_a_server_gets_as_many_requests_at_once_as_it_is_allowed(server, monkeypatch):
    monkeypatch.setenv("COT_LAB_CONCURRENCY", "64")

    def reply(body):
        server.wait_for_requests(64)
        return "1"

    server.script = reply
    assert cot_core.generate([str(n) for n in range(70)], cot_core.open_model("m", base_url=server.url)).outputs


@pytest.mark.parametrize(
    ("given", "golds"),
    [
        (["What is 1 plus 2?", "What is 3 plus 4?"], [None, None]),
        ([{"question": "What is 1 plus 2?", "answer": np.int64(3)}, {"question": "What is 3 plus 4?"}], ["3", None]),
        (pandas.DataFrame({"Problem": ["What is 1 plus 2?", "What is 3 plus 4?"], "gold": [3, None]}), ["3", None]),
    ],
)
def test_questions_come_as_lists_and_dataframes(given, golds):
    found = cot_core.compare(given, "zero-shot", ScriptedModel(), k=1).to_dataframe()
    assert list(found.answer) == ["3", "7"]
    assert [question.gold for question in cot_core.read_questions(given).questions] == golds
    assert len(RunSpec(given, given, [Variant("a", "auto")]).asked) == 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cot_core.compare(ROWS, ScriptedModel()), "“methods” must be a text or a list"),
        (lambda: cot_core.compare(ROWS, [3]), "“methods”"),
        (lambda: cot_core.compare(ROWS, model="granite"), "a model from open_model"),
        (lambda: cot_core.compare(ROWS, limit="3"), "“limit” must be a whole number"),
        (lambda: cot_core.compare(ROWS, colour=1), "colour"),
        (lambda: cot_core.compare("quiz.csv"), "read_questions"),
        (lambda: cot_core.compare([]), "no questions"),
        (lambda: cot_core.build_demos([1, 2]), "texts or dicts"),
        (lambda: cot_core.generate("One prompt"), "“prompts” must be a list"),
        (lambda: cot_core.study("nothing", ROWS), "no study"),
        (lambda: cot_core.score(None, "1", "number"), "“output”"),
        (lambda: cot_core.run(QuestionSet("", ())), "must be a RunSpec"),
        (lambda: Variant("a", "auto", "granite"), "“model” must be a ModelSpec"),
        (lambda: RunSpec(ROWS, None, ["auto"]), "a Variant for each item"),
        (lambda: PromptStyle(None), "“trigger”"),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_benchmark_gets_the_published_demonstrations_or_says_that_it_did_not(data, monkeypatch, tmp_path):
    def run_on(name):
        atlas = replace(atlas_of(sums(4)), question_set=QuestionSet(name, tuple(sums(4))))
        return carried_out(spec_on(atlas, ["manual-cot", "few-shot"]), atlas)

    run = run_on("SVAMP (test)")
    assert run.authors == {"manual-cot": "Wei et al.", "few-shot": "Wei et al."}
    assert all(answer.prompt.startswith("Q: There are 15 trees") for _, _, answer in run.results)
    assert len(prompt_of_run(run, "manual-cot").variant.settings.written) == 8
    assert set(run_on("mine.csv").authors.values()) == {"a written set"}
    monkeypatch.setenv("COT_LAB_DATA", str(tmp_path))
    assert set(run_on("SVAMP").authors.values()) == {"a written set"}


def test_the_table_makes_no_claim_where_replies_hold_no_answer():
    def script(prompt):
        return " Who knows." if "A: The answer" in prompt and "plus 100" in prompt else adder(prompt)

    other = [replace(q, text=q.text.replace("100", "200"), gold=str(int(q.gold) + 100)) for q in sums()]
    mute = replace(atlas_of(sums()), question_set=QuestionSet("Mute", tuple(sums())))
    setup = StudySettings(atlas_of(other), ModelSpec(), others=[mute], methods=["zero-shot", "zero-shot-cot"])
    finding = finding_of(conduct(STUDIES["reasoning"], setup, executing(setup, ScriptedModel(script))))
    assert "helps" not in finding.sentence and "On Mute, steps cannot be judged" in finding.sentence
    assert [(found.n, found.value) for found, _ in finding.table.pooled] == [(12, 0)]


def test_the_recorded_table_holds_only_ids_and_marks_and_goes_on(monkeypatch, tmp_path):
    sets = {name: QuestionSet(BENCHMARKS[name].title, tuple(sums())) for name in ("addsub", "svamp")}
    monkeypatch.setattr(table, "load_benchmark", sets.get)
    model = ScriptedModel(lambda prompt: " 0." if "A: The answer (" in prompt else adder(prompt))
    table.record_table(path := tmp_path / "table.json", ModelSpec(), lambda _: model, 4, print, ["addsub"])
    del sets["addsub"]
    pack = table.record_table(path, ModelSpec(), lambda _: model, 4, print, ["addsub", "svamp"])
    assert pack == read_table_pack(path) and "plus" not in path.read_text()
    (steps, paper), *_ = pack.table.pooled
    assert (steps.a, steps.n, steps.value, paper) == ("Zero-Shot-CoT", 8, 1, pytest.approx(0.013))
    assert "The paper, with GPT-3" in heat_map_html(pack.table, "m")
    with pytest.raises(InputError, match="other settings"):
        table.record_table(path, ModelSpec(), lambda _: model, 5, print)


def test_the_shipped_table_is_whole_and_its_ids_are_those_that_the_seed_draws(data):
    pack = shipped_table()
    assert (pack.model, list(pack.sets)) == (ModelSpec().name, [each.title for each in BENCHMARKS.values()])
    for name, recorded in zip(BENCHMARKS, pack.sets.values(), strict=True):
        assert recorded.ids == list(methods_spec(cot_core.load_benchmark(name), ModelSpec(), ["auto"], 100).asked)
        assert {method: len(marks) for method, marks in recorded.marks.items()} == dict.fromkeys(table.METHODS, 100)


def test_every_pooled_difference_has_its_interval_and_only_a_significant_one_is_doubted():
    marks = {"zero-shot-cot": "c" * 20, "manual-cot": "1" * 19 + "c", "auto": "1" * 20}
    marked = SetMarks(ids=list(map(str, range(20))), marks=marks, authors={})
    pooled = TablePack(model="m", k=4, seed=0, questions=20, sets={"AQuA": marked}).table
    lines = of_pooled(pooled.pooled).text.splitlines()
    assert [(" to +" in line, "cut off" in line) for line in lines] == [(True, True), (True, False)]
    assert re.findall(r"</span> ([\w-]+) ‡", heat_map_html(pooled, "m")) == ["Zero-Shot-CoT"]


@pytest.mark.parametrize(
    ("manual", "ending"),
    [
        ("1" * 20, "Auto-CoT is 100 points below Manual-CoT."),
        ("0" * 20, "Auto-CoT and Manual-CoT are likely within 13 points of each other."),
        (
            "1" * 8 + "0" * 12,
            "Auto-CoT is 40 points below Manual-CoT, but answers that were cut off could explain that.",
        ),
    ],
)
def test_the_tables_sentence_says_only_what_its_marks_show(manual, ending):
    marks = {"zero-shot": "0" * 20, "zero-shot-cot": "1" * 20, "manual-cot": manual, "auto": "c" * 10 + "0" * 10}
    half = [SetMarks(ids=list("abcdefghij"), marks={m: marks[m][at::2] for m in marks}, authors={}) for at in (0, 1)]
    pack = TablePack(model="m", k=4, seed=0, questions=10, sets=dict(zip(("AQuA", "Coin"), half, strict=True)))
    assert pack.table.sentence == f"Over 2 benchmarks, Zero-Shot-CoT is 100 points above Zero-Shot. {ending}"


def test_a_misplaced_key_is_not_repeated_in_the_error():
    with pytest.raises(InputError, match="“keys” must be a dict") as refusal:
        cot_core.resume("id", keys="sk-secret")
    assert "secret" not in str(refusal.value)
