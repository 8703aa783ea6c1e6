"""Small checkpoints in the authors' layouts. Their own weights are too large for a test."""

import json
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec

import pytest
import tiny
import torch
from pictures import about, both_stages
from PIL import Image
from transformers import DetrConfig, DetrModel, ResNetConfig

import cot_core
from cot_core import ModelError
from cot_core.chains.probing import Probe
from cot_core.models import hub
from cot_core.models.catalog import new_local_model
from cot_core.models.fusion import official
from cot_core.models.fusion.design import DETR, VIT_LARGE
from cot_core.models.fusion.prompts import picture_of, second_prompt, with_caption
from cot_core.models.fusion.vision import VisionEncoder
from cot_core.models.runner import last, run
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompter import Prompter
from cot_core.prompts.stages import first_stage
from cot_core.questions.scienceqa import Folder

SECOND = ("mm-cot-base-rationale", "mm-cot-base-ans"), "encoder.", 1024
FIRST = ("MM-CoT-UnifiedQA-base-Rationale", "MM-CoT-UnifiedQA-base-Answer"), "", 256
RED = Image.new("RGB", (90, 60), "red")
QUESTION = about(RED, "Which\none?", ("x", "y"), context="A hint.")
QUESTION = replace(QUESTION, images=(replace(QUESTION.images[0], caption="a red field"),))


def second_stage(model, rationale):
    probe = Probe(Prompter(model, gallery=Gallery.of(QUESTION)), QUESTION, first_stage(QUESTION, model))
    return last(run([probe.answer_from(rationale)])).results[0].calls[0]


@pytest.fixture(autouse=True)
def small_encoders(tmp_path_factory, monkeypatch):
    vit, detr = tiny.vit(tmp_path_factory.mktemp("vit"), 384, 1024), tmp_path_factory.mktemp("detr")
    backbone = ResNetConfig(embedding_size=4, hidden_sizes=[4] * 4, depths=[1] * 4, out_features=["stage4"])
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    DetrModel(DetrConfig(backbone_config=backbone, **sizes)).save_pretrained(detr)
    monkeypatch.setitem(official.RELEASES, 1024, (replace(VIT_LARGE, model=str(vit)), True))
    monkeypatch.setitem(official.RELEASES, 256, (replace(DETR, model=str(detr)), False))


def checkpoint(root, names, prefix, width, change=lambda weights: None):
    """Gives the last stage's T5 and its fusion layers, as torch's own modules."""
    for name in names:
        t5 = tiny.t5(root / name, flan=bool(prefix))
        layers = torch.nn.ModuleDict(
            {
                "image_dense": torch.nn.Linear(width, 16),
                "mha_layer": torch.nn.MultiheadAttention(16, 1, batch_first=True),
                "gate_dense": torch.nn.Linear(32, 16),
            }
        )
        weights = t5.state_dict() | layers.state_dict(prefix=prefix)
        change(weights)
        torch.save(weights, root / name / "pytorch_model.bin")
    return t5, layers


@pytest.mark.parametrize(
    ("release", "shape", "context"), [(SECOND, 145, "A hint. a red field"), (FIRST, 100, "A hint.")]
)
def test_a_release_computes_what_the_paper_defines(tmp_path, release, shape, context):
    t5, layers = checkpoint(tmp_path, *release)
    verdict = second_stage(new_local_model(f"fusion:{tmp_path}"), "Because.")
    assert (
        verdict.transcript == f"Question: Which one? Context: {context} Options: (A) x (B) y Solution: Because. Answer:"
    )

    encoder, tokenizer = VisionEncoder(official.RELEASES[release[2]][0], "cpu"), tiny.tokenizer()
    encoder.load(print)
    patches = encoder.encode([RED])[0].float()[None]
    assert patches.shape == (1, shape, release[2])
    with torch.no_grad():
        text = t5.encoder(torch.tensor([tokenizer.encode(verdict.transcript)])).last_hidden_state
        image = layers.image_dense(patches)
        attended, _ = layers.mha_layer(text, image, image)
        gate = layers.gate_dense(torch.cat([text, attended], -1)).sigmoid()
        first, second = (torch.tensor(tokenizer.encode(f"The answer is ({letter}).")) for letter in "AB")
        letter = int((first != second).nonzero())
        fused = ((1 - gate) * text + gate * attended,)
        scores = t5(encoder_outputs=fused, labels=first[None]).logits[0, letter, [first[letter], second[letter]]]
    assert torch.tensor(verdict.reply.chances).log().tolist() == pytest.approx(scores.log_softmax(0).tolist(), abs=1e-3)
    assert verdict.reply.text == ""  # an untrained model writes no answer, and none is guessed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("encoder.gate_dense.bias"), "lack gate_dense.bias"),
        (lambda weights: weights.pop("lm_head.weight"), "lack lm_head.weight"),
        (lambda weights: weights.update(extra=torch.zeros(1)), "unexpected key extra"),
        (lambda weights: weights.update({"gate_dense.bias": torch.zeros(16)}), "unexpected key gate_dense.bias"),
        (lambda weights: weights.update({"encoder.final_layer_norm.weight": torch.zeros(3)}), "Cannot load"),
    ],
)
def test_every_key_must_be_accounted_for(tmp_path, change, cause):
    checkpoint(tmp_path, *SECOND, change)
    with pytest.raises(ModelError, match=cause):
        cot_core.see(RED, "Which?", ["x", "y"], weights=tmp_path)


def test_a_hub_name_fetches_only_the_size_asked_for(tmp_path, monkeypatch):
    from huggingface_hub.utils import filter_repo_objects

    checkpoint(tmp_path / "hub", ("mm-cot-large-rationale", "mm-cot-large-answer", *SECOND[0]), *SECOND[1:])

    def download(name, allow_patterns, **_):
        files = [file.relative_to(tmp_path / "hub").as_posix() for file in (tmp_path / "hub").glob("*/*")]
        for file in filter_repo_objects(files, allow_patterns=allow_patterns):
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tmp_path / "hub" / file, tmp_path / name / file)
        return tmp_path / name

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    rationale = both_stages("fusion:some/repository:large", [QUESTION])[0].calls[0].reply.fusion
    assert rationale.prompt.endswith("Options: (A) x (B) y Solution:")
    assert (len(rationale.attention.rows), rationale.attention.cropped) == (12, True)
    assert all("large" in folder.name for folder in (tmp_path / "some/repository").iterdir())


def test_a_long_prompt_is_cut_at_512_tokens_as_the_authors_do(tmp_path):
    checkpoint(tmp_path, *SECOND)
    model, read = new_local_model(f"fusion:{tmp_path}"), []
    second_stage(model, "Because.")
    model._engine._stages[1].t5.encoder.register_forward_pre_hook(
        lambda _, __, given: read.append(given), with_kwargs=True
    )
    rationale = "The poles differ. " * 900
    verdict = second_stage(model, rationale)
    expected = tiny.tokenizer().encode(
        second_prompt(with_caption(QUESTION, "a red field"), rationale), truncation=True, max_length=512
    )
    assert read[0]["input_ids"][0].tolist() == expected == tiny.tokenizer().encode(verdict.transcript)


def with_only_a_sentencepiece_model(root):
    checkpoint(root, *FIRST)
    for name in FIRST[0]:
        for file in (root / name).glob("tokenizer*"):
            file.unlink()
        shutil.copy(hub.fetch("google/flan-t5-small", print) / "spiece.model", root / name)


def test_the_first_releases_tokenizer_loads_with_the_extra(tmp_path):
    pytest.importorskip("sentencepiece")
    with_only_a_sentencepiece_model(tmp_path)
    _, stages = official.load_official(tmp_path, None, print, "cpu")
    assert stages[0].tokens("The answer is (B).").tolist() == tiny.tokenizer().encode("The answer is (B).")


def test_a_missing_tokenizer_library_names_the_extra(tmp_path, monkeypatch):
    with_only_a_sentencepiece_model(tmp_path)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(ModelError, match=r"sentencepiece.*\[official\]"):
        official.load_official(tmp_path, None, print, "cpu")
    (tmp_path / FIRST[0][0] / "spiece.model").unlink()
    with pytest.raises(ModelError, match="has no tokenizer"):
        official.load_official(tmp_path, None, print, "cpu")


@pytest.mark.skipif(find_spec("timm") is not None, reason="timm is installed")
def test_a_missing_timm_names_the_extra(tmp_path):
    config = {"model_type": "detr", "backbone": "resnet101", "use_timm_backbone": True, "dilation": True}
    (tmp_path / "config.json").write_text(json.dumps(config))
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"timm.*\[official\]"):
        VisionEncoder(replace(DETR, model=str(tmp_path)), "cpu").load(print)


def test_the_first_options_picture_stands_in_for_a_missing_one(tmp_path):
    problems = json.loads((tiny.colour_questions(tmp_path, 4) / "problems.json").read_text("utf-8"))
    problems["1"]["image"] = problems["2"]["image"] = None
    (tmp_path / "problems.json").write_text(json.dumps(problems))
    pictures = tmp_path / "images/train"
    shutil.copy(pictures / "0/image.png", pictures / "0/choice_0.png")
    for name in "13":
        (pictures / name / "image.png").rename(pictures / name / "choice_0.png")
    found = [picture_of(question) for question in Folder(tmp_path).questions("train")]
    assert [image and image.option for image in found][:3] == ["", "A", None]
    assert found[3]


def test_a_folder_without_both_stages_is_refused(tmp_path):
    checkpoint(tmp_path, SECOND[0][:1], *SECOND[1:])
    with pytest.raises(ModelError, match="ends in “answer”"):
        cot_core.see(RED, "Which?", ["x", "y"], weights=tmp_path)
