import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from random import Random

import pytest
import tiny
import torch
from helpers import ROOT, free_port
from pictures import both_stages
from safetensors.torch import load_file, save_file

import cot_core
from cot_core.methods.two_stage import reading_of
from cot_core.models.fusion.design import Design
from cot_core.models.vision.adapter import WEIGHTS, Adapter
from cot_core.models.vision.encoding import open_network
from cot_core.prompts.stages import answer_turns
from cot_core.questions.images import decoded
from cot_core.questions.scienceqa import Folder
from cot_core.training.places import places_for
from cot_core.training.targets import short_rationale
from cot_core.training.whitened import WhitenedFusion
from cot_ui.cli.main import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.colour_questions(tmp_path_factory.mktemp("questions"))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Flags that put tiny models in the presets' places."""
    tiny.t5(text := tmp_path_factory.mktemp("t5"))
    vision = {side: tiny.vit(tmp_path_factory.mktemp("vit"), side, 24) for side in (224, 384)}
    return lambda side=224: ["--text-model", text, "--vision-model", vision[side], "--batch", 4]


def same(first, second):
    ours, theirs = (load_file(folder / "stage1.safetensors") for folder in (first, second))
    return ours.keys() == theirs.keys() and all(torch.allclose(ours[key], theirs[key], atol=1e-3) for key in ours)


@pytest.mark.slow
def test_the_small_preset_learns_what_only_the_image_tells(lab, folder, tmp_path):
    lab("train", folder, "--out", tmp_path, "--epochs", 12, "--batch", 4)
    scored = lab("see-eval", folder, "--split", "test", "--weights", tmp_path)
    assert [row["rationale"] for row in scored["rows"]] == ["It is red.", "It is blue."] * 2
    assert (scored["accuracy"], scored["rouge_l"], scored["engine"]) == (1, 1, "fusion")


@pytest.mark.parametrize(
    ("flags", "engine", "files", "prompt"),
    [
        ("--no-vision", "text-only", 2, "Context: N/A Options: (A) red (B) blue Solution:"),
        ("--captions", "text-only", 2, "Context: a red field Options: (A) red (B) blue Solution:"),
        ("--one-stage answer", "fusion", 1, "blue Answer:"),
        ("--one-stage rationale-answer", "fusion", 1, "blue Solution:"),
        ("--one-stage answer-rationale", "fusion", 1, "blue Answer:"),
    ],
)
@pytest.mark.slow
def test_the_papers_ablations_train_and_load(lab, folder, small, tmp_path, flags, engine, files, prompt):
    lab("train", folder, "--out", tmp_path, "--epochs", 1, *small(), *flags.split())
    first, second = both_stages(f"fusion:{tmp_path}", Folder(folder).questions("test", 1))[0].calls
    scored = lab("see-eval", folder, "--split", "test", "--limit", 1, "--weights", tmp_path)
    assert (scored["engine"], len(list(tmp_path.glob("stage*")))) == (engine, files)
    assert first.transcript.endswith(prompt)
    assert (second.transcript == first.transcript) == (files == 1)


@pytest.mark.parametrize("preset", ["base", "large"])
@pytest.mark.slow
def test_the_papers_presets_train_all_of_t5(lab, folder, small, tmp_path, preset):
    lab("train", folder, "--out", tmp_path, "--preset", preset, "--epochs", 1, *small(384))
    before, after = torch.load(small()[1] / "pytorch_model.bin"), load_file(tmp_path / "stage1.safetensors")
    for name in ("encoder.block.0.layer.0.SelfAttention.q.weight", "lm_head.weight"):
        assert 0 < (after[f"t5.{name}"] - before[name]).abs().max() < 1e-3
    assert lab("see-eval", folder, "--split", "test", "--limit", 1, "--weights", tmp_path)["no_answer"] == 1


@pytest.mark.slow
def test_a_killed_run_ends_with_the_same_weights(lab, folder, small, tmp_path):
    flags = ["train", folder, *small(), "--one-stage", "rationale-answer", "--epochs", 40, "--out"]
    eager = "from cot_core.training import loop; loop._SECONDS_BETWEEN_CHECKPOINTS = 0; import runpy"
    command = [sys.executable, "-c", f"{eager}; runpy.run_path('app.py', run_name='__main__')", *map(str, flags)]
    checkpoint = tmp_path / "killed/stage1-writing.checkpoint"
    with subprocess.Popen([*command, checkpoint.parent], cwd=ROOT) as process:
        while process.poll() is None and not checkpoint.exists():
            time.sleep(0.005)
        process.kill()
    assert 0 < len(torch.load(checkpoint)["losses"]) < 80
    lab(*flags, tmp_path / "killed")
    lab(*flags, tmp_path / "whole")
    assert same(tmp_path / "killed", tmp_path / "whole")
    assert lab(*flags, tmp_path / "whole")["losses"] == {}  # nothing is left to do


@pytest.mark.slow
def test_two_processes_train_one_model(folder, small, tmp_path, lab):
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    command = [sys.executable, *launch, ROOT / "app.py", "train", folder, *small(), "--out", tmp_path, "--json"]
    environment = {
        **os.environ,
        "ACCELERATE_USE_CPU": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["losses"]) == 4  # one document, from one of them
    assert lab("see-eval", folder, "--split", "test", "--weights", tmp_path)["n"] == 4


def test_nothing_is_overwritten_and_test_is_never_trained_on(lab, folder, small, tmp_path, capsys):
    flags = ["train", folder, *small(), "--one-stage", "answer", "--out", tmp_path]
    lab(*flags)
    before = (tmp_path / "stage1.safetensors").read_bytes()
    for more, cause in (
        ("--seed 1", "other settings"),
        ("--split test", "never trained on"),
        ("--split dev", "train, test"),
    ):
        assert main([*map(str, flags), *more.split()]) == 2
        assert cause in capsys.readouterr().err
    assert (tmp_path / "stage1.safetensors").read_bytes() == before


@pytest.mark.parametrize("patch_width", [6, 20])
def test_the_whitened_layer_is_saved_as_the_papers(patch_width):
    torch.manual_seed(0)
    text, patches = torch.randn(9, 7, 12) * 0.2, torch.randn(9, 5, patch_width) + 1
    whitened = WhitenedFusion(text.flatten(0, 1), patches.flatten(0, 1)).eval()
    whitened.query.data *= 30
    torch.testing.assert_close(whitened.as_fusion()(text, patches), whitened(text, patches))


@pytest.mark.parametrize(
    ("solution", "expected"),
    [
        ("Look at the map. It shows Peru. Peru has mountains. Many people visit.", "It shows Peru."),
        ("Chile is long. It is thin. Peru is wide. It is high.", "Peru is wide. It is high."),
        ("One two three four five six. The land is high. So, it is Peru.", "The land is high. So, it is Peru."),
        ("Is it high? The land is high.", "The land is high. The best option is: Peru."),
        ("", "The best option is: Peru."),
    ],
)
def test_a_short_rationale_keeps_what_decides(solution, expected):
    assert short_rationale(solution, ["Chile", "Peru"], 1, 10) == expected


@pytest.mark.parametrize("class_tokens", [0, 1, 5])
def test_places_tell_each_patch_from_the_others_by_its_column_and_row(class_tokens):
    places = places_for(torch.randn(class_tokens + 16 * 16, 4))
    across, down = places[class_tokens:].view(16, 16, -1).chunk(2, dim=-1)
    assert not places[:class_tokens].any()
    assert (across == across[0]).all()
    assert torch.equal(down, across.transpose(0, 1))
    assert len(places[class_tokens:].unique(dim=0)) == 16 * 16


def test_the_encoder_is_adapted_and_val_calibrates(lab, small, tmp_path, monkeypatch):
    monkeypatch.setattr("cot_core.training.calibrating._FEWEST_QUESTIONS", 4)
    folder, out = tiny.colour_questions(tmp_path / "questions"), tmp_path / "model"
    splits = json.loads((folder / "pid_splits.json").read_text("utf-8"))
    (folder / "pid_splits.json").write_text(json.dumps({"train": splits["train"], "val": splits["test"]}))
    lab("train", folder, "--out", out, "--preset", "small-reader", "--epochs", 1, *small())
    assert "places" in load_file(out / "stage1.safetensors")
    assert any(key.startswith("t5.encoder") for key in load_file(out / "stage1.safetensors"))
    (answer,) = both_stages(f"fusion:{out}", Folder(folder).questions("val", 1))
    assert answer.solution.view.probabilities == Design.read(out).calibration.probabilities(reading_of(answer.calls))
    assert sum(reading_of(answer.calls).unaided) == pytest.approx(1)


def test_the_adapters_rationales_calculate_rightly_and_end_in_their_answers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from exercises.chart_questions import ask_about
    from exercises.charts import draw_chart
    from tuning_texts import concluded

    asked = [each for seed in range(8) for each in ask_about(draw_chart(Random(seed)), 60, Random(seed))]
    steps = [step.check for each in asked for step in cot_core.check(each.rationale).steps]
    assert (steps.count("wrong"), steps.count("right") > 100) == (0, True)
    assert [each for each in asked if each.right not in ("yes", "no") and each.right not in each.rationale] == []
    lettered = concluded("This country is Fiji.", "Fiji", "B", is_lettered=True)
    assert lettered == "This country is (B) Fiji. So the answer is (B) Fiji."


@pytest.mark.slow
def test_the_adapters_loss_is_the_models_own_and_its_folder_loads(folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    import tune_vlm
    import tuning_texts
    from exercises.photographs import Photograph

    network, processor = open_network(base := tiny.vlm(tmp_path / "base"), "tiny")
    items = Folder(folder).questions("train")
    items = [replace(item, rationale="The image shows a shape.") for item in items]
    photograph = Photograph(items[0].images[0], "The image shows red.", {"What?": "red"})
    texts = tune_vlm.Texts(items, [photograph], processor)
    problem, reason = replace(items[0], images=(tuning_texts._PICTURE,)), "It is red."
    pixels = decoded(items[0].images[0].data).resize((64, 64), 1)
    alone = 0
    for rationale in ("", reason):
        inputs = processor(
            text=[texts._laid_out(answer_turns(problem, rationale), "Answer:")],
            images=[[pixels]],
            do_image_splitting=False,
            return_tensors="pt",
        )
        alone -= network.float()(**inputs).logits[0, -1].log_softmax(0)[processor.tokenizer.encode(" A")[0]]
    objective = tune_vlm.Conversing(network, processor, texts)
    with monkeypatch.context() as only_these:
        said = [texts._answer(problem, rationale, "A") for rationale in ("", reason)]
        only_these.setattr(texts, "about", lambda number: (pixels, said))
        torch.testing.assert_close(objective([0, 1]), alone, atol=0.02, rtol=0)
    tune_vlm.train(objective, 8, tmp_path)
    assert all(weight.any() for weight in load_file(tmp_path / WEIGHTS).values())
    continued = tune_vlm.Conversing(open_network(base, "tiny")[0].float(), processor, texts)
    continued.start_from(tmp_path)
    torch.testing.assert_close(continued([0, 1]), objective([0, 1]), rtol=0.01, atol=0)
    name, layer = "model.connector.modality_projection.proj", continued.network.model.connector.modality_projection.proj
    older = {f"{name}.up": torch.ones(layer.out_features, 1), f"{name}.down": torch.ones(1, layer.in_features)}
    save_file(load_file(tmp_path / WEIGHTS) | older, tmp_path / WEIGHTS)
    before = layer.weight.clone()
    continued.start_from(tmp_path)
    tune_vlm.train(continued, 4, tmp_path)
    assert (torch.allclose(layer.weight, before + 1), older.keys() <= load_file(tmp_path / WEIGHTS).keys()) == (
        True,
        True,
    )
    Adapter(tmp_path, base).save()
    assert both_stages(tmp_path, items[:1])[0].calls[0].request.start == ""
    untuned = cot_core.open_model(base)
    asking = [replace(item, text="Which animal?") for item in items[:2]]
    assert all(each.caption for each in tune_vlm.photographs.label(asking, untuned, 2))
