import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import tiny
from helpers import ScriptedModel, adder, atlas_of, executing, prompt_of, sums, sums_csv
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import InputError, ModelError, ModelSpec, Question, QuestionSet, Rules
from cot_core.models.cache import ReplyCache
from cot_core.models.protocol import Reply, Sight
from cot_core.models.stored import StoredModel
from cot_core.questions.question import Image
from cot_core.runs.statistics import USUAL_SPLIT, detectable_gap, holm, sign_test_p
from cot_core.studies.conducting import STUDIES, capped_at, conduct, count_calls, failures_in, finding_of
from cot_core.studies.study import StudySettings
from cot_core.training.distillation import repeats_itself, split, trained_students
from cot_core.training.student import example_of
from cot_ui.cli.main import main
from cot_ui.session.studies import offers, picking_field
from cot_ui.web import views
from cot_ui.web.views.charts import chart_figure


def imitator(prompt):
    """Misreads most even questions on its own, and behind examples is as right as most of them are."""
    *examples, asked = prompt.split("Q: ")[1:]
    number = int(re.search(r"\d+", asked)[0])
    marks = [f"answer is {int(re.search(r'[0-9]+', text)[0]) + 100}." in text for text in examples]
    misled = 2 * sum(marks) < len(marks) if marks else number % 2 == 0 and number % 8 != 0
    return " It gives 1." if misled else adder(prompt)


def runs_of(name, script=imitator, questions=None, **options):
    settings = StudySettings(atlas_of(questions or sums(60)), ModelSpec(), Rules(), **options)
    return conduct(STUDIES[name], settings, executing(settings, ScriptedModel(script)))


def found(*arguments, **options):
    return finding_of(runs_of(*arguments, **options))


def values(chart):
    return {(point.series, point.x): point.value for point in chart.points}


def test_the_sentence_follows_the_result_whichever_way_it_goes():
    def only(direct):
        return lambda prompt: adder(prompt) if ("step by step" not in prompt) == direct else " 1."

    table = {"methods": ["zero-shot", "zero-shot-cot"]}
    assert "from 0% to 100%, which agrees with the paper" in found("reasoning", only(False), limit=10, **table).sentence
    assert "from 100% to 0%, which contradicts the paper" in found("reasoning", only(True), limit=10, **table).sentence
    assert "too few to tell" in found("reasoning", only(False), limit=4, **table).sentence
    assert "likely within 5 points" in found("reasoning", adder, limit=60, **table).sentence


@pytest.mark.parametrize("name", STUDIES)
def test_a_finding_is_one_sentence_and_its_tests_are_in_the_details(name):
    finding = found(name, limit=12)
    assert (re.findall(r"\.(?: |$)|p [=<]", finding.sentence), finding.main < len(finding.charts)) == (["."], True)
    assert re.search(r"p [=<] \d", finding.details)


@pytest.mark.parametrize("count", [12, 48, 200, 1000])
def test_the_difference_that_is_said_to_be_detectable_is_found_about_four_times_in_five(count):
    gap, random = detectable_gap(count) / 100, np.random.default_rng(0)
    split = max(USUAL_SPLIT, gap)
    draws = random.multinomial(count, [(split + gap) / 2, (split - gap) / 2, 1 - split], 500).tolist()
    assert 0.74 < np.mean([sign_test_p(first, second) < 0.05 for first, second, _ in draws]) < 0.97


def test_a_study_says_beforehand_what_it_could_detect(lab, server):
    flags = "sample:word-problems", "--dry-run", "--model", "m", "--base-url", server.url
    said = [lab("study", "wrong-demos", *flags, "--limit", limit)["sensitivity"] for limit in (3, 12)]
    assert said[0] == "3 questions can detect no difference, however large."
    assert said[1] == f"12 questions can detect a difference of about {detectable_gap(12)} points or more."
    assert not server.requests


def test_the_papers_figures_are_named_where_no_bar_stands_under_them():
    figure = json.loads(chart_figure(found("reasoning", limit=4).charts[0], 0))
    bars, diamonds = figure["data"]
    assert (bars["name"], diamonds["name"]) == ("test", "The paper (GPT-3): MultiArith")
    ticks = figure["layout"]["xaxis"]["ticktext"]
    assert {ticks[round(x)]: text for x, text in zip(diamonds["x"], diamonds["text"], strict=True)}["Auto-CoT"] == "92%"


def test_more_seeds_are_no_more_questions():
    one, three = (found("choice", limit=10, seeds=seeds).charts[0].points[0] for seeds in (1, 3))
    assert (len(three.cases), three.rate.total, three.rate.interval) == (30, 10, pytest.approx(one.rate.interval))


@pytest.mark.parametrize("rationale", [None, "Add them."])
def test_similar_questions_mislead_until_their_rationales_are_right(rationale):
    finding = found("similarity", questions=[replace(question, rationale=rationale) for question in sums(60)])
    shares, unmended = (list(values(chart).values()) for chart in finding.charts)
    assert shares[0] > shares[1]
    assert unmended[0] > unmended[1]
    assert unmended[2:4] == [0, 0]
    assert finding.charts[1].points[4].series == "Auto-CoT"
    assert finding.charts[1].points[2].x == ("Gold rationales" if rationale else "Right rationales only")


def test_errors_gather_only_where_they_do():
    gathered = found("clusters")
    assert "22 of its 30 questions wrong" in gathered.details
    assert "agrees with the paper" in gathered.sentence
    assert [point.x for point in gathered.charts[0].points].count("10") == 10
    spread = found("clusters", lambda prompt: " 1." if int(re.search(r"\d+", prompt)[0]) % 3 == 0 else adder(prompt))
    assert "too few to tell" in spread.sentence


def test_wrong_demonstrations_come_in_the_stated_share():
    chart = found("wrong-demos", limit=8).charts[0]
    for point in chart.points:
        for case in point.cases:
            wrong = [int(demo.answer) != demo.position + 100 for demo in case.answer.demos]
            assert sum(wrong) == round(len(wrong) * int(point.x[:-1]) / 100)
    assert (values(chart)["One from each cluster", "0%"], values(chart)["One from each cluster", "100%"]) == (1, 0)


def test_wrong_demonstrations_are_the_models_own_mistakes_and_spoiled_only_where_it_makes_none():
    finding = found("misleading", limit=8)
    assert list(values(finding.charts[0]).values()) == [1, 0, 1, 0]
    assert {demo.source for answer in finding.answers for demo in answer.demos} == {"generated"}
    assert "similar demonstrations wrong takes accuracy from 100% to 0%" in finding.sentence
    faultless = found("misleading", adder, limit=8)
    assert "spoiled: in 16 of 32 prompts" in faultless.notes[0]


def test_the_first_streaming_batch_is_zero_shot_cot():
    scores = values(found("streaming", limit=40).charts[0])
    assert scores["Streaming Auto-CoT", "1"] == scores["Zero-Shot-CoT", "1"]
    assert len(scores) == 8


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_priced_first_obeys_its_cap_and_resumes(name, tmp_path):
    scripted, study = ScriptedModel(imitator), STUDIES[name]
    settings = StudySettings(atlas_of(sums(24)), ModelSpec(), Rules(), 8)
    model = StoredModel(scripted, ReplyCache(tmp_path / "c"))
    estimate = count_calls(study, settings, lambda _: model)[1]
    assert scripted.prompts == []
    with pytest.raises(ModelError, match="cap of 5 new calls"):
        conduct(study, settings, executing(settings, model.within(capped_at(5))))
    assert len(scripted.prompts) == 5
    conduct(study, settings, executing(settings, model))
    assert len(scripted.prompts) == len(set(scripted.prompts))
    assert estimate / 2 <= len(scripted.prompts) <= estimate * 2
    assert count_calls(study, settings, lambda _: model)[1] == 0


def test_a_studys_tests_are_corrected_together():
    tests = found("misleading", limit=7).differences
    alone = [sign_test_p(each.only_a, each.only_b) for each in tests]
    assert (min(alone) < 0.05, [each.p for each in tests]) == (True, holm(alone))
    assert not any(each.is_clear for each in tests)


def test_the_search_for_mistakes_grows_one_run_until_it_has_enough():
    search, behind = runs_of("similarity", questions=sums(200), limit=20)
    assert (len(search.spec.asked), len(behind.spec.asked), search.study == behind.study) == (64, 20, True)


def test_a_study_on_demonstrations_says_when_their_marks_have_changed():
    (run,) = runs_of("misleading", limit=4)
    shifted = replace(
        run.spec.questions, questions=tuple(replace(each, gold="1") for each in run.spec.questions.questions)
    )
    assert "run the study again" in finding_of([run.on(shifted, None)]).sentence


def test_a_studys_runs_are_stored_listed_resumed_and_exported(lab, server, tmp_path, capsys):
    (tmp_path / "q.csv").write_text(sums_csv(8))
    command = "study", "choice", tmp_path / "q.csv", "--k", 2, "--model", "m", "--base-url", server.url, "--no-cache"
    refused = re.compile(r"\n\nQ: What is 5 plus 100\?\nA: Let's think step by step\.$")  # only behind demonstrations
    server.script = lambda body: (400, "no") if refused.search(prompt_of(body)) else adder(prompt_of(body))
    first = lab(*command)
    (run_id,) = first["runs"]
    assert [(run["id"], run["state"], run["study"]) for run in lab("runs")["runs"]] == [(run_id, "failed", "choice")]
    assert first["failures"][0]["count"] == 4
    assert lab(*command)["runs"] == [run_id]  # the same command goes on with it
    server.script = lambda body: adder(prompt_of(body))
    assert lab("run", "--resume", run_id)["state"] == "finished"
    assert [point["n"] for point in lab("runs", run_id)["finding"]["charts"][0]["points"]] == [8] * 4
    assert lab(*command, "--to", tmp_path / "out.csv", "--rows", "answers")["runs"] != [run_id]
    assert len(list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig")))) == 32
    lab(*command, "--to", tmp_path / "out.html")
    assert "One demonstration from each cluster gets 100% right" in (tmp_path / "out.html").read_text("utf-8")
    assert (main([*map(str, command), "--to", "out.pdf"]), "must end in" in capsys.readouterr().err) == (2, True)


def test_every_recorded_study_is_on_offer_whatever_is_open_and_after_a_live_one(server, no_logged_errors):
    registry = new_registry(server)
    session = registry.find(TICKET, is_owner=True)
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(6).encode()))
    for name in STUDIES:
        session.set_fields({"study": name})
        assert re.search(r"recorded · .*<b>In this lab:</b>.*data-chart", views.studies.finding(session), re.S)
    do(session, "run-study", {"study": "choice"})
    assert "live · m" in views.studies.finding(session)
    own, recorded = offers(session)
    session.set_fields({picking_field(session): recorded.id})
    assert "recorded · granite" in views.studies.finding(session)
    for run_id in (*own.runs, *recorded.runs):
        do(session, "open-run", run=run_id)
        do(session, "show-row", run=run_id, key=next(iter(session.run(run_id).spec.asked)))
        assert "All from one cluster" in views.draw(session, "compare", {})[1]["columns"][1]
    registry.close()


@pytest.mark.parametrize("name", ["reasoning", "choice", "wrong-demos", "misleading", "streaming", "clusters"])
def test_a_failed_call_is_in_no_chart(name):
    def script(prompt):
        is_limited = re.search("What is 2 ", prompt.rpartition("Q: ")[2])
        return Reply.failure("m", "slow down") if is_limited else imitator(prompt)

    options = {"methods": ["zero-shot", "auto"]} if name == "reasoning" else {}
    finding = finding_of(runs := runs_of(name, script, sums(40), **options))
    assert list(failures_in(runs)) == ["slow down"]
    assert finding.answers
    assert not any(answer.error for answer in finding.answers)


def test_a_study_needs_gold_answers():
    with pytest.raises(InputError, match="needs gold answers"):
        found("clusters", questions=[question.without_gold() for question in sums()])


@pytest.mark.slow
def test_gpt3s_recording_shows_the_papers_effects_with_no_model(data, lab):
    recorded = ("benchmark:multiarith", "--recording", "gpt3:multiarith")
    similar, random = lab("study", "similarity", *recorded)["charts"][0]["points"]
    assert similar["value"] > 0.3 > random["value"]
    table = lab("study", "reasoning", *recorded, "--also", "multiarith,aqua")
    assert ("helps on MultiArith, AQuA" in table["sentence"], table["model_calls"]) == (True, 0)


def test_look_alikes_are_never_on_both_sides_of_the_split():
    things = ["pens", "cups", "hats", "maps", "keys", "bags", "nuts", "eggs"]
    questions = [
        Question("", f"{name} has {n} {thing}. How many has {'she' if n else 'he'}?", gold="1")
        for thing in things
        for n, name in enumerate(["Tom", "Ann", "Eva"])
    ]
    training, held_out = ({question.text.split()[3] for question in side} for side in split(questions, 0))
    assert (len(training), len(held_out), training & held_out) == (5, 3, set())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("student", "epochs"), [("HuggingFaceTB/SmolLM2-135M-Instruct", 20), ("google/flan-t5-small", 80)]
)
def test_distilled_students_learn_and_can_be_the_model(lab, server, tmp_path, student, epochs):
    server.script = lambda body: "7." if body["messages"][0]["content"].endswith(" is") else "It is seven."
    things = ["pens", "cups", "hats", "maps", "keys", "bags", "nuts", "eggs", "cats"]
    (tmp_path / "q.csv").write_text("question,answer\n" + "".join(f"How many {thing}?,7\n" for thing in things))
    flags = ["--model", "m", "--base-url", server.url, "--student", student]
    found = lab("distill", tmp_path / "q.csv", *flags, "--epochs", epochs)
    students = found["students"]
    assert [(each["n"], each["accuracy"]) for each in students.values()] == [(3, 1), (3, 1)]
    assert [(each["b"], each["only_a"] > 0) for each in found["differences"]] == [
        ("answer-only", False),
        ("untuned", True),
    ]
    assert trained_students() == sorted(each["folder"] for each in students.values())
    model = cot_core.open_model(students["fine-tune-cot"]["folder"])
    row = cot_core.compare(cot_core.read_questions(tmp_path / "q.csv"), ["zero-shot-cot"], model, limit=1).rows[0]
    assert row.answers["zero-shot-cot"].rationale == "It is seven. --> 7"
    version = tiny.hub.version(students["fine-tune-cot"]["folder"])
    assert lab("distill", tmp_path / "q.csv", *flags, "--epochs", epochs) == found
    assert tiny.hub.version(students["fine-tune-cot"]["folder"]) == version  # so its replies came from the cache
    lab("distill", tmp_path / "q.csv", *flags, "--epochs", epochs, "--max-tokens", 2)
    brief = cot_core.open_model(students["fine-tune-cot"]["folder"], max_tokens=2)
    assert cot_core.compare(cot_core.read_questions(tmp_path / "q.csv"), ["zero-shot-cot"], brief).calls["cached"] == 6


def test_a_reply_that_loops_is_told_from_one_that_is_only_long():
    steps = [f"Step {number}: We know that 42 pies can be made from the apples.\n" for number in range(8, 13)]
    assert repeats_itself("".join(steps)[:-7])
    assert not repeats_itself("".join(steps) + "Each of them is cut into 8 slices, so there are 42 * 8 =")
    assert not any(map(repeats_itself, ("", "7.", steps[0] + steps[1])))


def test_a_student_with_no_encoder_learns_only_the_target_and_its_end():
    words = tiny.AutoTokenizer.from_pretrained(tiny.hub.fetch(tiny.SMOLVLM, print))
    read, labels = example_of("Q: How many?\nA:", "Two.", words, has_encoder=False)
    assert words.decode(read) == f"Q: How many?\nA: Two.{words.eos_token}"
    assert [label for label in labels if label >= 0] == labels[-3:] == read[-3:]


def test_each_data_set_learns_from_its_own_questions():
    other = atlas_of([replace(question, text=f"Also: {question.text}") for question in sums(8)])
    settings = cot_core.MethodSettings(batch_size=2, policy_epochs=1)
    table = found("reasoning", adder, limit=4, settings=settings, others=[other], methods=["streaming", "prompt-pg"])
    shown = [(a.question.text[:4], demo.question.text[:4]) for a in table.answers for demo in a.demos]
    assert set(shown) == {("What", "What"), ("Also", "Also")}


def test_a_study_that_could_not_make_its_conditions_says_so():
    assert "shows nothing" in found("wrong-demos", lambda prompt: " 1.", limit=4).sentence
    failure = Reply.failure("scripted", "busy")
    failed = found("similarity", lambda prompt: adder(prompt) if "is 3 plus" in prompt else failure, sums(12))
    assert (failed.sentence, failed.charts) == (
        "11 of the 12 answers under “Zero-Shot-CoT” failed, so there is no result.",
        (),
    )


@pytest.mark.parametrize("seed", range(6))
def test_one_large_family_is_never_held_out(seed):
    odd = [Question("", f"How many {thing}?", gold="1") for thing in ("pens", "cups", "hats", "maps")]
    training, held_out = split(sums(20) + odd, seed)
    assert (len(training), len(held_out)) == (20, 4)


@pytest.mark.parametrize("name", STUDIES)
def test_questions_that_differ_only_in_their_pictures_stay_apart(name):
    questions = [Question("same", "What is 1 plus 100?", gold="-1", images=(Image(bytes([at])),)) for at in range(6)]
    atlas = replace(atlas_of(sums(6)), question_set=QuestionSet("pictures", tuple(questions)))
    settings = StudySettings(atlas, ModelSpec(), Rules())
    model = ScriptedModel()
    model.sight = Sight()
    finding = finding_of(conduct(STUDIES[name], settings, executing(settings, model)))
    assert finding.questions == 6
    assert all(answer.question.images[0].tag in answer.prompt for answer in finding.answers)
