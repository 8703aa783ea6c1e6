"""Sets whose answers are labels, and a set's instruction."""

import pytest
from helpers import SMALLEST, ScriptedModel, atlas_of, carried_out, prompt_of, spec_on, sums
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import InputError, Question, QuestionSet, RunSpec, Variant, with_instruction, with_labels
from cot_core.answers.reading import read_answer
from cot_core.questions.build import build_set
from cot_core.questions.files import parse_text
from cot_core.runs.correction import Correction

LABELS = ("billing", "card", "card_lost", "TechSupport")
TICKETS = "text,category\n" + "".join(f"Is ticket {n} about {LABELS[n % 4]}?,{LABELS[n % 4]}\n" for n in range(12))
LISTED = "Answer with one of these labels: billing, card, card_lost, TechSupport."


def read(text):
    return build_set(parse_text("tickets.csv", text))


@pytest.fixture
def tickets(tmp_path):
    (path := tmp_path / "tickets.csv").write_text(TICKETS)
    return path


@pytest.mark.parametrize(
    ("golds", "labels"),
    [
        ("spam ham spam ham Spam ham", ("ham", "spam")),
        ("yes no maybe yes no maybe yes no maybe yes", ("maybe", "no", "yes")),
        ("yes no yes no yes no yes Paris", ()),
        ("Paris Rome Oslo Paris Bern Lima Paris Paris Paris Paris", ()),
        ("1 2 1 2 1 2 1 2", ()),
        ("spam ham spam", ()),
    ],
)
def test_labels_are_few_and_recur(golds, labels):
    found = read("question,answer\n" + "".join(f"What is case {n}?,{gold}\n" for n, gold in enumerate(golds.split())))
    assert found.labels == labels
    assert not labels or {(q.answer_type, q.gold) for q in found.questions} == {("text", label) for label in labels}


@pytest.mark.parametrize(
    ("reply", "answer", "unsure"),
    [
        ("The card is gone. The answer is Card Lost.", "card_lost", False),
        ("**Answer:** `card\\_lost`, since the card is gone", "card_lost", False),
        ("This is not about billing. It needs **tech support**.", "TechSupport", False),
        ("The answer is billing. Wait, I misread it. The answer is card.", "card", False),
        ("The answer is billing or card.", None, False),
        ("A card is named. The answer is refunds.", "card", True),
        ("They discarded it, so the answer is shipping.", None, True),
    ],
)
def test_an_answer_is_a_label_or_none(reply, answer, unsure):
    reading = read_answer(reply, Question("1", "Help", "text", labels=LABELS))
    assert (reading.answer, reading.unsure) == (answer, unsure)


def test_labels_that_differ_by_a_sign_stay_apart():
    (question,) = with_labels(QuestionSet("", (Question("1", "Grade it", "text"),)), "A, B, B+, B-").questions
    replies = "The answer is B+.", "It earns a B- today.", "The answer is a B."
    assert [read_answer(reply, question).answer for reply in replies] == ["B+", "B-", "B"]


def test_the_instruction_and_the_labels_stand_once_in_every_prompt():
    atlas = atlas_of(with_instruction(read(TICKETS), "Sort it.").questions)
    model = ScriptedModel(lambda prompt: " billing." if prompt.endswith(" is") else " It is about money.")
    run = carried_out(spec_on(atlas, ["zero-shot", "zero-shot-cot", "retrieval", "few-shot"]), atlas, model)
    assert all(p.startswith(f"Sort it.\n{LISTED}\n\nQ: ") and p.count("Sort it.") == 1 for p in model.prompts)
    assert {answer.answer for _, _, answer in run.results} == {"billing"}
    asked_again = run.comparison.answers("retrieval")[0]
    assert asked_again.solution.chain.clarified and asked_again.calls[-1].request.options == LABELS


def test_the_command_gives_a_confusion_matrix_and_stores_it(lab, server, tickets):
    def reply(body):
        asked = prompt_of(body).rpartition("Q: ")[2].partition("?")[0]
        return "No idea." if "Tech" in asked else "It is **Card**." if "card" in asked else "Billing"

    server.script = reply
    flags = "--methods", "zero-shot", "--base-url", server.url, "--model", "m", "--instruction", "Sort it."
    document = lab("compare", tickets, *flags)
    assert document["methods"]["zero-shot"]["confusion"] == {
        "labels": list(LABELS),
        "counts": [[3, 0, 0, 0], [0, 3, 0, 0], [0, 3, 0, 0], [0, 0, 0, 0]],
        "no_answer": [0, 0, 0, 3],
    }
    stored = lab("runs", document["run"])["methods"]["zero-shot"]
    assert stored["confusion"] == document["methods"]["zero-shot"]["confusion"]
    assert stored["rows"][0]["prompt"].startswith(f"Sort it.\n{LISTED}")
    assert (lab("questions", tickets)["answer_type"], lab("questions", tickets)["labels"]) == ("text", list(LABELS))
    assert lab("questions", tickets, "--labels", "")["labels"] == []


def test_a_spec_gives_its_pool_the_same_task(tickets, tmp_path):
    (tmp_path / "new.csv").write_text("text\nWhat is this bill for?\nWhat became of my card?")
    (spec := tmp_path / "spec.toml").write_text(
        'questions = "new.csv"\npool = "tickets.csv"\ninstruction = "Sort it."\n'
        '[[variants]]\nname = "a"\nmethod = "retrieval"'
    )
    found = cot_core.read_spec(spec)
    assert {q.task for q in (*found.questions.questions, *found.pool.questions)} == {f"Sort it.\n{LISTED}"}
    numbers = QuestionSet("sums", tuple(sums()))
    assert RunSpec(numbers, found.pool, [Variant("a", "auto")]).questions is numbers


@pytest.mark.parametrize(
    ("labels", "cause"),
    [("billing, card", "“card_lost” of question 3"), (["one"], "from 2"), (3, "must be a text or a list")],
)
def test_unfit_labels_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        with_labels(read(TICKETS), labels)


def test_a_correction_leaves_a_run_the_task_that_it_was_asked_with():
    old = with_instruction(read(TICKETS), "Sort it.")
    corrected = Correction(read(TICKETS.replace(",billing", ",money"))).of_set(old)
    assert (corrected.questions[0].gold, corrected.questions[0].task) == ("money", f"Sort it.\n{LISTED}")


def test_the_page_asks_a_typed_question_under_the_sets_task(server, no_logged_errors):
    server.script = lambda body: "The answer is billing."
    session = new_registry(server).find(TICKET, is_owner=True)
    do(session, "upload-questions", file=("tickets.csv", TICKETS.encode()))
    do(session, "set-task", {"role:instruction": "Sort it."})
    do(session, "ask", {"typed": "Can I pay in 2 parts?"})
    assert server.requests and all(prompt_of(body).startswith(f"Sort it.\n{LISTED}") for _, body in server.requests)
    do(session, "set-task", {"role:labels": ""})
    assert session.workspace.questions.questions[0].task == "Sort it."


def test_a_local_model_chooses_among_labels_that_begin_alike():
    labels = ["the colour red", "the colour red and more", "the colour green", "the colour blue"]
    asked = (Question(colour, f"Say “the colour {colour}”.", "text") for colour in ("green", "blue"))
    questions = with_labels(QuestionSet("colours", tuple(asked)), labels)
    answers = cot_core.compare(questions, ["zero-shot"], cot_core.open_model(SMALLEST)).answers("zero-shot")
    assert all(answer.answer in labels and answer.calls[0].reply.output_tokens > 2 for answer in answers)
    assert all(sum(answer.calls[0].reply.chances) == pytest.approx(1) for answer in answers)


def test_prompt_pg_shows_labelled_examples_with_their_gold_answers():
    atlas = atlas_of(read(TICKETS + TICKETS.partition("\n")[2].replace("ticket", "case")).questions)
    run = carried_out(spec_on(atlas, ["prompt-pg"], policy_epochs=1), atlas, ScriptedModel(lambda prompt: " card."))
    for answer in run.comparison.answers("prompt-pg"):
        assert [demo.question.text.endswith(f"about {demo.answer}?") for demo in answer.demos] == [True, True]
        assert answer.question.text not in {demo.question.text for demo in answer.demos}
