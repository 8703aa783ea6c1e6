"""The shipped packs hold all that the page offers without a model. If these fail, run `cot-lab record`."""

import io
import shutil

import pytest
from PIL import Image as Pillow

from cot_core import ModelSpec, load_sample
from cot_core.models.local.model import LocalModel
from cot_core.questions.picture_examples import examples
from cot_core.store.packs import SHIPPED, SUFFIX, open_pack, shipped_packs
from cot_core.store.recording import shipped
from cot_core.store.recording.recorder import Recorder
from cot_core.studies.conducting import finding_of, studies_among


def contents(pack):
    return (
        [
            (run.id, run.name, [(name, key, a.prompt, a.output, a.answer) for name, key, a in sorted(run.results)])
            for run in pack.runs
        ],
        [(found.sentence, found.details) for found in map(finding_of, studies_among(pack.runs))],
        [(model, list(replies)) for model, replies in pack.replies],
    )


@pytest.fixture
def drawn_as_recorded(monkeypatch):
    """A PNG's bytes depend on the system's zlib. So a drawing gets the pack's bytes, if its pixels are the same."""

    def pixels(data):
        return Pillow.open(io.BytesIO(data)).tobytes()

    run = next(run for run in shipped_packs()["pictures"].runs if run.id == shipped.PICTURE_RUN)
    recorded = {pixels(image.data): image for image in run.spec.questions.images.values()}
    monkeypatch.setattr("cot_core.questions.drawn.read_image", lambda drawing: recorded[drawing.tobytes()])


@pytest.mark.usefixtures("drawn_as_recorded")
@pytest.mark.parametrize("name", shipped.PACKS)
def test_recording_again_needs_no_model_and_gives_the_same(name, tmp_path, monkeypatch):
    """Replies are found by their prompts, so this also holds the default prompts to the byte."""
    monkeypatch.setattr(LocalModel, "submit", lambda _, request, *rest: pytest.fail(f"Not recorded: {request.prompt}"))
    path = shutil.copy(SHIPPED / f"{name}{SUFFIX}", tmp_path / f"{name}{SUFFIX}")
    shipped.PACKS[name](Recorder(path, ModelSpec.open, lambda message: None), shipped.DEFAULT_ASKED)
    assert contents(open_pack(path)) == contents(shipped_packs()[name])


@pytest.mark.usefixtures("drawn_as_recorded")
def test_they_are_small_finished_and_hold_only_the_labs_own_questions():
    assert set(shipped_packs()) == set(shipped.PACKS)
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15_000_000
    for pack in shipped_packs().values():
        for run in pack.runs:
            assert (run.state, {origin for *_, a in run.results for origin in a.origins}) == ("finished", {"recorded"})
            if run.kind == "picture":
                assert run.question in examples().values()
                continue
            if run.search:
                ours = {question.wording for question in load_sample("look-alikes").questions}
                assert {each.wording for each in (*run.spec.questions.questions, *run.spec.pool.questions)} <= ours
                continue
            sample = pack.workspace_of(run).dataset.sample
            ours = load_sample(sample) if sample else load_sample("last-letters", names=2)
            assert run.spec.demo_pool == ours and set(run.spec.questions.questions) <= set(ours.questions)
