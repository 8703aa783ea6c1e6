"""A method in the user's own file."""

import re

import pytest
from helpers import ROOT, ScriptedModel, adder, atlas_of, carried_out, spec_on, sums, sums_csv
from sessions import TICKET, do, new_registry

import cot_core
from cot_core import InputError
from cot_core.methods.registry import all_methods
from cot_core.models.protocol import Reply
from cot_core.store.experiment_file import save_experiment
from cot_ui.cli.main import main
from cot_ui.session.commands.work import experiment_of
from cot_ui.web.views.registry import VIEWS


def unload():
    for name in [name for name, method in all_methods().items() if method.is_own]:
        del all_methods()[name]


@pytest.fixture(autouse=True)
def _no_method_is_left():
    yield
    unload()


@pytest.fixture
def plugin(tmp_path):
    """The manual's example."""
    manual = (ROOT / "docs/research.md").read_text("utf-8")
    (path := tmp_path / "plans.py").write_text(re.search(r"(?s)```python\n(import cot_core\n.*?)```", manual)[1])
    return path


def answers_by(function, model=None):
    cot_core.method("mine")(function)
    atlas = atlas_of(sums(6))
    return carried_out(spec_on(atlas, ["mine"]), atlas, model).comparison.answers("mine")


def test_the_manuals_example_runs_in_a_spec_and_its_run_opens_without_it(lab, plugin, server, tmp_path, capsys):
    (tmp_path / "q.csv").write_text(sums_csv(4))
    (spec := tmp_path / "s.toml").write_text('questions = "q.csv"\n[[variants]]\nname = "a"\nmethod = "plan-first"')
    flags = "--base-url", server.url, "--model", "m", "--limit"
    assert (main(["run", str(spec), *flags, "2"]), "--plugin" in capsys.readouterr().err) == (2, True)
    made = lab("run", spec, *flags, 2, "--plugin", plugin)
    assert (made["methods"]["a"]["accuracy"], made["model_calls"]) == (1, 6)
    unload()
    assert lab("runs", made["run"])["methods"] == made["methods"]
    assert (main(["run", "--resume", made["run"], *flags, "4"]), "not loaded" in capsys.readouterr().err) == (2, True)
    assert lab("run", "--resume", made["run"], *flags, 4, "--plugin", plugin)["methods"]["a"]["n"] == 4


def test_the_page_offers_it_and_opens_an_experiment_without_it(plugin, server, no_logged_errors):
    cot_core.load_plugins([str(plugin)])
    session = new_registry(server).find(TICKET, is_owner=True)
    do(session, "add-column", {"column-method": "plan-first", "column-name": "Plans"})
    ticks = {f"method:{name}": "on" * (name == "plan-first") for name in all_methods()}
    do(session, "run-comparison", {**ticks, "count": "2"})
    saved = save_experiment(experiment_of(session), session.runs.stored, limited=False)
    unload()
    other = new_registry(server, shared=True).find("c" * 32, is_owner=False)
    do(other, "upload-experiment", file=("plans.cotlab", saved))
    with other.lock:
        page = "".join(view.draw(other) for view in VIEWS)
    assert "The method returned" in page and "Plans" in page


def test_it_can_sample_and_take_demonstrations():
    def vote(question, lab):
        assert question.gold is None
        demos = yield lab.demos(lab.similar(lab.k))
        prompt = "".join(f"{demo.text}\n\n" for demo in demos) + f"Q: {question.wording}\nA:"
        return (yield [lab.ask(prompt, temperature=0.5) for _ in range(3)])[0]

    for answer in answers_by(vote):
        assert answer.correct and len({call.request.sample for call in answer.calls}) == 3
        assert len(answer.demos) == 2 and all(demo.question.text != answer.question.text for demo in answer.demos)


def test_a_failed_call_or_an_exception_is_no_wrong_answer():
    def brittle(question, lab):
        reply = yield f"Q: {question.wording}\nA:"
        return reply if 1 / int(question.id) else None

    model = ScriptedModel(lambda prompt: Reply.failure("m", "down") if " 1 plus" in prompt else adder(prompt))
    first, second, *others = answers_by(brittle, model)
    assert re.match(r"brittle failed in line \d+ of test_own_methods.py. ZeroDivisionError", first.error)
    assert (second.error, first.correct, second.correct) == ("down", None, None)
    assert all(answer.correct for answer in others)


def test_an_unfit_method_is_refused(tmp_path):
    with pytest.raises(InputError, match="must yield"):
        cot_core.method("mine")(lambda question, lab: "4")
    with pytest.raises(InputError, match="already"):
        cot_core.method("auto")(lambda question, lab: (yield "4"))
    with pytest.raises(InputError, match="cannot be loaded"):
        cot_core.load_plugins([str(tmp_path / "missing.py")])
    assert "yields a prompt" in answers_by(lambda question, lab: (yield 4))[0].error
