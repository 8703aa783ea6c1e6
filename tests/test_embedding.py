"""The real encoders tell questions apart, whatever passage they share and whichever language they are in."""

import numpy as np
import pytest
from helpers import ScriptedModel
from sessions import TICKET, do, finish, new_registry

import cot_core
from cot_core import Question, QuestionSet, RunSpec, Variant
from cot_core.clustering import embedding
from cot_core.clustering.atlas import cluster_outward
from cot_core.clustering.embedding import embed, encoder_for
from cot_core.clustering.projection import pca_layout, umap_layout
from cot_core.store.packs import shipped_packs
from cot_core.store.work import Upload
from cot_ui.session.commands import Given, dispatch

pytestmark = pytest.mark.usefixtures("no_logged_errors")
PASSAGE = " ".join(f"In week {week} the town council met and wrote down what it had decided." for week in range(25))
THEMES = (
    "How many apples are in the basket if {} are picked?",
    "How fast does the train go in {} hours?",
    "How old will the grandmother be in {} years?",
)
UMAP_LEARNS_TRUSTWORTHINESS = 0.93  # on the look-alike problems, as the slow test measures it
CHINESE = ("篮子里有{}个苹果，又放进两个，一共有多少个苹果？", "火车每小时行驶{}公里，它的速度有多快？")


def questions_of(themes, form="{}"):
    texts = [form.format(theme.format(number)) for number in (3, 4, 5) for theme in themes]
    return tuple(Question(str(at), text) for at, text in enumerate(texts))


def csv_of(questions):
    return "question,answer\n" + "".join(f"{question.text},1\n" for question in questions)


@pytest.mark.parametrize("form", ["PASSAGE {}", "{}\n\nPASSAGE", "PASSAGE\n{}\nPASSAGE"])
def test_questions_that_share_a_passage_cluster_and_are_retrieved_by_their_theme(form):
    questions = questions_of(THEMES, form.replace("PASSAGE", PASSAGE))
    assert sorted(map(sorted, cluster_outward(embed(questions), 3, 0))) == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]
    pool, asked = QuestionSet("pool", questions[:6]), QuestionSet("test", questions[6:])
    answers = cot_core.compare(asked, ["retrieval"], ScriptedModel(), k=2, pool=pool).answers("retrieval")
    assert [{demo.position for demo in answer.demos} for answer in answers] == [{0, 3}, {1, 4}, {2, 5}]


def test_a_vector_changes_little_with_each_sentence_that_its_passage_grows_by():
    sentences = PASSAGE.split(". ")
    vectors = embed([Question("", f"{'. '.join(sentences[:count])}. {THEMES[0]}") for count in range(5, 21)])
    assert min((vectors[1:] * vectors[:-1]).sum(axis=1)) > 0.95


def neighbours_kept(project):
    from sklearn.manifold import trustworthiness

    vectors = shipped_packs()["look-alikes"].workspaces[0].atlas.vectors
    return trustworthiness(vectors, project(vectors), n_neighbors=15)


def test_the_map_keeps_neighbours_as_well_as_umap_learns_own():
    """The lab does UMAP's descent itself, so that a first map waits for no compiler."""
    assert neighbours_kept(lambda vectors: umap_layout(vectors, 0).points) >= UMAP_LEARNS_TRUSTWORTHINESS - 0.01
    assert neighbours_kept(lambda vectors: pca_layout(vectors).points) < UMAP_LEARNS_TRUSTWORTHINESS - 0.01


@pytest.mark.slow
def test_umap_learns_own_figure_still_holds():
    """It compiles for a minute."""
    from umap import UMAP

    theirs = neighbours_kept(UMAP(min_dist=0.4, init="pca", random_state=0, n_jobs=1).fit_transform)
    assert theirs == pytest.approx(UMAP_LEARNS_TRUSTWORTHINESS, abs=0.005)
    assert neighbours_kept(lambda vectors: umap_layout(vectors, 0).points) >= theirs - 0.01


@pytest.mark.parametrize(
    ("texts", "encoder"),
    [
        (CHINESE, "multilingual"),
        (["Сколько яблок в корзине, если их {}?"], "multilingual"),
        (["Wat is de som van {} en vijf?"], "multilingual"),
        (["Ile to jest {} plus 100?"], "multilingual"),
        (["Amina ana maembe {}. Amebaki na mangapi?"], "multilingual"),
        (["请把这句话翻译成中文，并解释它的意思：What is the time {}?"], "multilingual"),
        ([*THEMES, *THEMES, CHINESE[0]], "multilingual"),
        (THEMES, "english"),
        (["Solve 2x + {} = 5", "{} + 4 = ?", r"Compute $\frac{{{}}}{{2}}$", "Name {} rivers in France."], "english"),
        (["If αβ = {} and α = 2, what is β?"], "english"),
    ],
)
def test_the_encoder_is_chosen_from_the_text(texts, encoder):
    assert encoder_for("auto", questions_of(texts)) == encoder
    assert encoder_for("english", questions_of(texts)) == "english"


def test_the_end_of_a_long_set_and_the_pool_count_too():
    english, chinese = questions_of(THEMES), questions_of(CHINESE)
    assert encoder_for("auto", english * 100 + chinese * 50) == "multilingual"
    spec = RunSpec(QuestionSet("test", english), QuestionSet("pool", chinese), [Variant("auto", "auto")])
    assert spec.encoder == "multilingual"


def test_chinese_is_grouped_by_meaning_from_python_and_by_each_command(lab, server, tmp_path):
    plain, wordy = questions_of(CHINESE), questions_of(CHINESE, "镇议会开了会，并记下了所有的决定。" * 20 + "{}")
    for questions in (plain, wordy):
        atlas = cot_core.build_demos(QuestionSet("zh", questions), ScriptedModel(), k=2).atlas
        assert (atlas.encoder, sorted(sorted(each.members) for each in atlas.clusters)) == (
            "multilingual",
            [[0, 2, 4], [1, 3, 5]],
        )
    (tmp_path / "zh.csv").write_text(csv_of(plain), "utf-8")
    (tmp_path / "zh.toml").write_text('questions = "zh.csv"\n[[variants]]\nname = "a"\nmethod = "retrieval"\n')
    model = "--model", "m", "--base-url", server.url
    for command in (("run", tmp_path / "zh.toml"), ("compare", tmp_path / "zh.csv", "--methods", "retrieval")):
        assert cot_core.open_run(lab(*command, *model)["run"]).spec.encoder == "multilingual"


def test_the_page_chooses_for_each_new_set_and_pool_and_keeps_a_choice_by_hand():
    registry = new_registry()
    session, chosen = registry.find(TICKET, is_owner=True), []
    english, chinese = (("q.csv", csv_of(questions_of(texts)).encode()) for texts in (THEMES, CHINESE))
    for action, drafts, file in (
        ("upload-questions", {}, chinese),
        ("recluster", {"encoder": "english"}, None),
        ("upload-questions", {}, chinese),
        ("recluster", {"encoder": "multilingual"}, None),
        ("upload-questions", {}, english),
        ("upload-pool", {}, chinese),
    ):
        do(session, action, drafts, file)
        chosen.append(session.workspace.atlas.encoder[0])
    assert "".join(chosen) == "meemem"
    np.testing.assert_allclose(
        session.workspace.dataset.vectors, embed(questions_of(THEMES), encoder="multilingual"), atol=1e-5
    )
    registry.close()


def test_with_no_network_the_page_opens_the_set_and_says_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.setitem(embedding.ENCODERS, "multilingual", str(tmp_path / "missing"))
    registry = new_registry()
    session = registry.find(TICKET, is_owner=True)
    dispatch(session, "upload-questions", {}, Given(file=Upload("q.csv", csv_of(questions_of(CHINESE)).encode())))
    finish(session)
    assert "are not English" in session.jobs.notices["summary"].text
    assert (session.workspace.questions.name, session.workspace.atlas.encoder) == ("q.csv", "english")
    registry.close()
