import json
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import ScriptedModel, adder, atlas_of, sums

import cot_core
from cot_core import InputError, Question, QuestionSet, Rules
from cot_core.clustering.atlas import build_atlas
from cot_core.clustering.embedding import ENCODERS, embed
from cot_core.clustering.projection import umap_layout
from cot_core.demos.auto_cot import select_all
from cot_core.demos.demo import Demo, edit, spoil
from cot_core.demos.demo_file import export_demos, import_demos, read_demos
from cot_core.demos.pool import Pool
from cot_core.models import hub
from cot_core.models.protocol import Reply
from cot_core.models.runner import last
from cot_core.prompts.prompter import Prompter


def select(atlas, model, **rules):
    found = last(select_all(Pool(atlas, Prompter(model)), Rules(**rules))).results
    return [found[cluster] for cluster in sorted(found)]


def test_the_nearest_question_is_taken_and_no_other_rationale_is_written():
    atlas, model = atlas_of(sums()), ScriptedModel()
    for selection, cluster in zip(select(atlas, model), atlas.clusters, strict=True):
        vectors = atlas.vectors[sorted(cluster.members)]
        nearest = sorted(cluster.members)[np.linalg.norm(vectors - vectors.mean(0), axis=1).argmin()]
        total = nearest + 100
        assert selection.demo.text == (
            f"Q: What is {nearest} plus 100?\nA: Let's think step by step. Adding them gives {total}. "
            f"The answer is {total}."
        )
    assert len(model.prompts) == 4


@pytest.mark.parametrize(
    ("rationale", "closing", "fault"),
    [
        (" a\nb\nc\nd\ne\nSo 7.", " 7.", "6 lines (at most 5)"),
        (" So it is 7", " 7.", "does not end with a full stop"),
        (" It is hard.", " unclear.", "no answer was found"),
        (" So it is 17.", " 7.", "7, is not near the rationale's end"),
        (Reply(" So it is 7.", "length", "scripted"), " 7.", "cut off"),
    ],
)
def test_a_rejected_candidate_keeps_its_reason(rationale, closing, fault):
    atlas = atlas_of(sums())
    first, second, *_ = atlas.clusters[0].members

    def script(prompt):
        if f"is {first} plus" not in prompt:
            return adder(prompt)
        return closing if prompt.endswith(" is") else rationale

    selection = select(atlas, ScriptedModel(script))[0]
    (rejection,) = selection.rejected
    assert (selection.demo.position, rejection.position, len(rejection.faults)) == (second, first, 1)
    assert fault in rejection.faults[0]


def test_a_cluster_where_nothing_passes_offers_its_best():
    atlas = atlas_of(sums())
    third = atlas.clusters[0].members[2]
    model = ScriptedModel(lambda prompt: " It is 7" if f"is {third} plus" in prompt else " Who knows")
    selection = select(atlas, model)[0]
    assert (selection.demo, len(selection.rejected), selection.with_best().demo.position) == (None, 6, third)
    assert len(select(atlas, model, max_tries=2)[0].rejected) == 2


def test_long_questions_are_rejected_without_a_call_but_one_is_offered():
    model = ScriptedModel()
    selections = select(atlas_of(sums()), model, max_words=3)
    assert [(s.demo, s.best_rejected.faults) for s in selections] == [
        (None, ("the question has 5 words (at most 3)",))
    ] * 2
    assert len(model.prompts) == 4


def test_choosing_cannot_see_gold():
    honest = atlas_of(sums())
    misled = atlas_of([replace(question, gold="-1", rationale="secret") for question in sums()])
    assert select(honest, ScriptedModel()) == select(misled, ScriptedModel())


def test_spoiling_changes_the_ending_and_avoids_the_gold_answer():
    demo = Demo(Question("1", "How many?"), "He has 12 bags. Half is 6. Twice 6 is 12. So 12, not 112 or 12.5.", "12")
    assert spoil(demo).rationale == "He has 12 bags. Half is 6. Twice 6 is 15. So 15, not 112 or 12.5."
    assert spoil(demo, gold="15").answer == "19"
    large = Demo(Question("1", "How many?"), "That makes $2,142 in all.", "2142")
    assert spoil(large).rationale == "That makes $2,145 in all."
    choice = Demo(Question("1", "Which?", "choice", ("x", "y", "z")), "A cat purrs, so it is (A).", "A")
    assert spoil(choice, gold="B").text.endswith("A cat purrs, so it is (C). The answer is C.")


def test_an_edited_answer_must_fit_the_question():
    demo = Demo(Question("1", "How many?"), "So 2.", "2")
    assert edit(demo, "So a lot.", "$1,200.00").answer == "1200"
    with pytest.raises(InputError, match="must be a number"):
        edit(demo, "So a lot.", "many")


def test_export_then_import_gives_the_same_prompt(tmp_path):
    atlas = atlas_of([replace(question, answer_type="choice", choices=("x", "y"), gold="B") for question in sums()])
    selections = select(atlas, ScriptedModel(lambda prompt: " It is\n(A)."))
    (path := tmp_path / "demos").write_text(export_demos(selections, atlas))
    assert [entry["gold_ans"] for entry in json.loads(path.read_text("utf-8"))["demo"]] == ["B", "B"]
    back = import_demos(path, atlas)
    assert [(s.cluster, s.demo.text) for s in back] == [(s.cluster, s.demo.text) for s in selections]


@pytest.mark.parametrize("name", ["multiarith_auto", "multiarith_manual"])
def test_the_authors_files_import(data, name):
    path = data / "auto-cot/demos" / name
    expected = [
        f"{d['question']} {d['rationale']} The answer is {d['pred_ans']}."
        for d in json.loads(path.read_text("utf-8"))["demo"]
    ]
    assert [selection.demo.text.split() for selection in import_demos(path, atlas_of(sums()))] == [
        e.split() for e in expected
    ]


@pytest.mark.parametrize(
    ("content", "cause"), [("[]", "Expected"), ('{"demo": [{"question": "Q"}]}', "1 has no “rationale”")]
)
def test_a_bad_demo_file(tmp_path, content, cause):
    (path := tmp_path / "demos").write_text(content)
    with pytest.raises(InputError, match=cause):
        import_demos(path, atlas_of(sums()))


@pytest.mark.parametrize("count", [1, 3, 100])
def test_identical_questions_make_one_cluster_and_never_teach_each_other(count):
    same = QuestionSet("same", tuple(replace(sums()[1], id=str(n)) for n in range(count)))
    built = cot_core.build_demos(same, ScriptedModel())
    assert (len(built.demos), len(built.written), built.error_rate(0)) == (1, 1, 0)
    assert np.isfinite(umap_layout(built.atlas.vectors, 0).points).all()
    for row in cot_core.compare(same, model=ScriptedModel(), limit=2).rows:
        assert [(answer.demos, answer.correct) for answer in row.answers.values()] == [((), True)] * 3


@pytest.mark.parametrize("encoder", ["english", pytest.param("multilingual", marks=pytest.mark.slow)])
def test_the_vectors_are_those_of_sentence_transformers(encoder):
    from sentence_transformers import SentenceTransformer

    texts = ["Tom has 3 apples.", "Ann has 4 pears.", "?", "ÉTÉ\tcafé", "小明有三个苹果 🍎", "[SEP] <s> x"]
    texts += [f"{'word ' * 50}{number}" for number in range(20)]
    reference = SentenceTransformer(str(hub.fetch(ENCODERS[encoder], print)), device="cpu")
    found = embed([Question("", text) for text in texts], encoder=encoder)
    expected = reference.encode([f"Q: {text}\nA:" for text in texts], normalize_embeddings=True)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_real_encoder_and_umap_keep_a_theme_together():
    sample = cot_core.load_sample()
    sample = replace(sample, questions=sample.questions + sample.questions[:1] * 30)
    atlas = build_atlas(sample, embed(sample.questions))
    ages = next(cluster for cluster in atlas.clusters if "old" in cluster.keywords)
    assert all(re.search(r"old|age", sample.questions[member].text) for member in ages.members[:10])
    layout = umap_layout(atlas.vectors, 0)
    assert layout.method == "UMAP"
    assert (layout.points[0] == layout.points[-1]).all()
    assert layout.points[list(ages.members)].std(0).sum() < layout.points.std(0).sum() / 2


def test_gpt3s_recording_gives_the_authors_demonstrations(data, lab):
    log = data / "zero_shot_cot/log/multiarith_zero_shot_cot.log"
    found = lab("demos", "benchmark:multiarith", "--recording", log)
    authors = {demo.question.text for demo in read_demos(data / "auto-cot/demos/multiarith_auto")}
    assert len({demo["question"] for demo in found["demos"]} & authors) >= 6
    assert found["rationales_used"] <= 40
    assert max(cluster["error_rate"] for cluster in found["clusters"]) > 0.5
