import re
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ScriptedModel, adder, atlas_of, carried_out, spec_on, sums
from scipy.stats import binomtest

import cot_core
from cot_core import ModelError, Question, QuestionSet
from cot_core.clustering.clusterer import Clusterer
from cot_core.demos.auto_cot import Selection
from cot_core.demos.demo import Demo
from cot_core.models.cache import ReplyCache
from cot_core.models.protocol import Reply
from cot_core.models.stored import StoredModel
from cot_core.runs import execution
from cot_core.runs.dry_run import count_calls
from cot_core.runs.execution import execute
from cot_core.runs.run import Run
from cot_core.runs.statistics import Difference, Rate, holm, sign_test_p
from cot_core.store.recording.shipped import OPENING_METHODS
from cot_ui.web.views.markup import percents
from cot_ui.web.views.sentences import finding, on_choosing, verdict


def run_on(questions, methods=OPENING_METHODS, model=None, **options):
    atlas = atlas_of(questions)
    return carried_out(spec_on(atlas, methods, **options), atlas, model)


def compared(*given, **options):
    return run_on(*given, **options).comparison


def test_neither_a_question_nor_its_duplicate_is_its_own_demonstration():
    twins = [replace(question, id=f"again {question.id}", text=f" {question.text.upper()}") for question in sums()]
    comparison = compared(sums() + twins, ["auto", "retrieval", "random"])
    assert len(comparison.rows) == 24
    for row in comparison.rows:
        for answer in row.answers.values():
            assert len({demo.question.identity for demo in answer.demos}) == 2
            assert answer.prompt.lower().count(row.question.text.strip().lower()) == 1


def test_an_imported_demonstration_is_left_out_for_its_own_question():
    given = (Selection(None, Demo(sums()[0].without_gold(), "Mine.", "5", source="imported")),)
    rows = compared(sums(), ["auto"], selections=given).rows
    assert ["Mine." in row.answers["auto"].prompt for row in rows[:2]] == [False, True]


def test_retrieval_takes_the_nearest_and_random_follows_its_seed():
    def drawn(method, **options):
        return [[demo.position for demo in a.demos] for a in compared(sums(), [method], **options).answers(method)]

    assert drawn("retrieval")[4] == [2, 6]
    assert drawn("random", limit=5) == drawn("random")[:5]
    assert drawn("random") != drawn("random", seed=1)
    assert len(set(map(tuple, drawn("random")))) > 6


def test_no_prompt_holds_gold_and_none_is_sent_twice():
    model = ScriptedModel()
    compared([replace(question, gold="777777", rationale="777777") for question in sums()], model=model)
    assert len(model.prompts) == len(set(model.prompts)) > 36
    assert "777777" not in "".join(model.prompts)


def test_the_outcomes_stay_apart():
    replies = [" 100.", " 5.", " unclear.", Reply("So we take 3 and", "length", "m"), Reply.failure("m", "down"), " 1."]
    questions = [*sums(5), Question("5", "What is 5 plus 100?")]
    comparison = compared(questions, ["zero-shot"], ScriptedModel(lambda prompt: replies[int(prompt.split()[3])]))
    outcomes = [row.answers["zero-shot"].outcome for row in comparison.rows]
    assert outcomes == ["right", "wrong", "no_answer", "cut_off", "failed", "ungraded"]
    assert comparison.accuracy("zero-shot") == Rate(1, 4)
    assert (comparison.failed("zero-shot"), comparison.failures()) == (["4"], {"down": 1})


def test_a_failed_rationale_fails_the_answer_that_needed_it():
    model = ScriptedModel(lambda p: Reply.failure("m", "down") if p.startswith("Q: What is 2 ") else adder(p))
    assert compared(sums(), ["retrieval"], model).rows[0].answers["retrieval"].error == "down"


def test_auto_cot_is_not_scored_on_demonstrations_that_an_outage_took():
    nearest = atlas_of(sums()).clusters[0].members[0]
    model = ScriptedModel(lambda p: Reply.failure("m", "down") if p.startswith(f"Q: What is {nearest} ") else adder(p))
    assert compared(sums(), ["auto"], model).outcomes("auto") == {"failed": 12}


def test_one_stem_with_other_options_is_no_duplicate():
    questions = [Question(str(n), "Which is right?", "choice", (f"x{n}", f"y{n}")) for n in range(4)]
    assert len(compared(questions, ["random"]).rows[0].answers["random"].demos) == 2


def test_a_run_in_which_everything_fails_is_an_error():
    with pytest.raises(ModelError, match="down"):
        cot_core.compare(QuestionSet("two", tuple(sums(2))), model=ScriptedModel(lambda _: Reply.failure("m", "down")))


def test_a_stopped_run_keeps_every_answer_and_goes_on_with_the_missing_one():
    stop, atlas = threading.Event(), atlas_of(sums(5))
    model = ScriptedModel(lambda p: None if p.endswith("numerals) is") and "is 3 plus" in p else adder(p))
    begun, clusterer = Run(spec_on(atlas, ["zero-shot", "auto"], ())), Clusterer(atlases=[atlas])
    for progress in execute(begun, lambda _: model, clusterer, stop):
        if progress.done == 9:
            stop.set()
    assert (progress.run.counts, progress.run.state) == ((9, 0, 10), "unfinished")
    mended = ScriptedModel()
    *_, progress = execute(progress.run, lambda _: mended, clusterer)
    assert (progress.run.state, len(mended.prompts)) == ("finished", 1)


def test_the_calls_are_counted_beforehand_and_a_repeat_pays_for_what_is_missing(tmp_path):
    atlas, scripted = atlas_of(sums()), ScriptedModel()
    spec, model = spec_on(atlas, OPENING_METHODS), StoredModel(scripted, ReplyCache(tmp_path / "cache"))

    def counted():
        return count_calls(Run(spec), lambda _: model, Clusterer(atlases=[atlas]))

    total, new = counted()
    assert (new, scripted.prompts) == (total, [])
    paid = carried_out(replace(spec, limit=3), atlas, model).calls["live"]
    assert counted() == (total, total - paid)
    assert carried_out(spec, atlas, model).calls == {"cached": paid, "live": total - paid}
    assert carried_out(spec, atlas, model).calls == {"cached": total}


def test_the_finding_claims_only_what_the_test_supports():
    def script(prompt):
        return " 0." if prompt.endswith("A: The answer (arabic numerals) is") else adder(prompt)

    many, few = (run_on(sums(n), ["zero-shot", "auto"], ScriptedModel(script)) for n in (6, 5))
    assert many.comparison.differences() == [Difference("zero-shot", "auto", 6, 0, 6, 2 / 2**6, 1)]
    assert all(row.disagree(many.comparison.methods) for row in many.comparison.rows)
    assert "unlikely to be chance" in finding(many)
    assert "too few to tell" in finding(few)
    assert "too few to tell" in finding(run_on(sums(6), ["zero-shot", "random", "auto"], ScriptedModel(script)))


def test_failures_make_no_winner():
    def script(prompt):
        is_long_and_odd = prompt.count("Q: ") > 1 and int(prompt.rpartition("What is ")[2].split()[0]) % 2
        return Reply.failure("m", "slow down") if is_long_and_odd else adder(prompt)

    run = run_on(sums(40), ["zero-shot", "auto"], ScriptedModel(script))
    (difference,) = run.comparison.differences()
    assert (difference.n, difference.value, difference.p) == (20, 0, 1)
    assert (run.comparison.accuracy("auto"), run.state) == (Rate(20, 20), "failed")
    assert finding(run) == "All got the same share right."


def test_the_time_left_follows_the_rate_of_the_live_answers(monkeypatch):
    """A live call takes a second on this clock. The first 20 answers are stored, and take none."""

    def script(prompt):
        return adder(prompt) if len(model.prompts) > 20 else Reply(" 1.", "stop", "m", origin="cached")

    model, atlas = ScriptedModel(script), atlas_of(sums(200))
    monkeypatch.setattr(execution, "time", SimpleNamespace(monotonic=lambda: max(0, len(model.prompts) - 20)))
    monkeypatch.setattr("cot_core.models.runner._REPORT_EVERY", 0)
    reports = execution.execute(Run(spec_on(atlas, ["zero-shot"])), lambda _: model, Clusterer(atlases=[atlas]))
    left = {progress.done: progress.seconds_left for progress in reports}
    assert (left[20], left[200]) == (None, 0)
    assert 80 <= left[120] < 80 * 1.4  # the calls under way count as time, and not yet as answers


def test_holm_raises_each_p_by_the_tests_that_are_left_and_keeps_their_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(("only_a", "only_b"), [(0.15, 0.05), (0.3, 0.1), (0.08, 0.02)])
def test_the_interval_and_the_questions_needed_hold_in_a_simulation(only_a, only_b):
    def drawn(n):
        counts = np.random.default_rng(0).multinomial(n, [only_a, only_b, 1 - only_a - only_b], 1500).tolist()
        return [Difference("a", "b", n, a, b, sign_test_p(a, b), 1) for a, b, _ in counts]

    covered = [found.interval[0] <= only_a - only_b <= found.interval[1] for found in drawn(100)]
    needed = Difference("a", "b", 100, round(100 * only_a), round(100 * only_b), 1, 1).questions_needed
    assert 0.935 < np.mean(covered) < 0.985
    assert 0.76 < np.mean([found.is_clear for found in drawn(needed)]) < 0.88


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 20), (7, 20), (10, 20), (20, 20), (980, 2000)])
def test_the_statistics_agree_with_scipy(hits, count):
    reference = binomtest(hits, count)
    assert Rate(hits, count).interval == pytest.approx(tuple(reference.proportion_ci(method="wilson")), abs=1e-6)
    assert sign_test_p(hits, count - hits) == pytest.approx(reference.pvalue)


def test_the_page_says_whether_the_three_choices_of_demonstrations_differ():
    def script(prompt):  # any demonstration mends the odd questions, and spoils question 0
        total, has_demos = int(re.search(r"\d+", adder(prompt))[0]), prompt.count("Q: ") > 1
        is_right = total != 100 if has_demos else total % 2 == 0
        return f" The answer is {total if is_right else 1}."

    run = run_on(sums(20), model=ScriptedModel(script))
    assert "made no clear difference" in on_choosing(run)
    assert verdict(run).startswith("3 methods scored highest, ")
    for key, answer in run.answers["random"].items():
        run.answers["random"][key] = replace(answer, overruled=False)
    assert "Retrieval-Q-CoT beats Random-Q-CoT and Auto-CoT beats Random-Q-CoT" in on_choosing(replace(run))
    assert not on_choosing(run_on(sums(4), ["auto", "random"]))


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ((0, 0, 0), "All methods got the same share right."),
        ((2, 1, 0), "Auto-CoT scored highest, but the lead could be chance."),
        ((15, 1, 0), "Auto-CoT scored highest, but only the lead over Zero-Shot is too large to be chance."),
        ((15, 12, 0), "Auto-CoT scored highest, and the lead is too large to be chance."),
    ],
)
def test_the_verdict_is_one_sentence_that_claims_no_more_than_the_tests(wrong, said):
    run = run_on(sums(20), ["zero-shot", "random", "auto"])
    for answers, count in zip(map(run.answers.get, ("zero-shot", "random", "auto")), wrong, strict=True):
        answers.update({key: replace(answers[key], overruled=False) for key in list(answers)[:count]})
    assert verdict(replace(run)) == said


def test_different_scores_never_read_the_same():
    assert list(map(percents([125 / 200, 124 / 200]), [125 / 200, 124 / 200])) == ["62.5%", "62.0%"]
    assert percents([0.5, 0.5, 0.7, None])(0.5) == "50%"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" 100", None),
        (" 100.\nB: The answer is 100", "100"),
        (" 100.\nB: The answer is 7", "100"),
        (" 100. Now", "100"),
    ],
)
def test_a_reply_that_is_cut_off_keeps_an_answer_that_it_had_finished(text, answer):
    run = run_on(sums(2), ["zero-shot"], ScriptedModel(lambda prompt: Reply(text, "length", "m")))
    assert run.answers["zero-shot"]["0"].answer == answer
