"""The public benchmarks, and GPT-3's recorded runs on them."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import free_port
from hypothesis import given
from hypothesis import strategies as st

import cot_core
from cot_core import InputError, ModelError, paths
from cot_core.models.protocol import Request
from cot_core.models.recorded import read_log
from cot_core.prompts.prompt import THINK, Prompt, direct_prompt
from cot_core.questions import benchmarks

RULE = "*" * 25
LOG = f"""a header
{RULE}
Q: What is 2  plus 3?
A: Let's think step by step.
Therefore, the answer (arabic numerals) is not yet known. 2 + 3 = 5.
Therefore, the answer (arabic numerals) is five.
pred_before :  five.
pred_after : 9
GT : 5
{RULE}
accuracy : 0.0
"""
# Where we are over a point from the log's own accuracy; docs/benchmarks.md shows why.
APART = {"multiarith:zero-shot-cot", "gsm8k:zero-shot-cot", "svamp:zero-shot-cot", "csqa:zero-shot-cot"}
APART |= {
    "letters:zero-shot-cot",
    *(f"{name}:zero-shot{cot}" for name in ("addsub", "singleeq") for cot in ("", "-cot")),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_replay_reads_the_raw_text_and_not_the_old_parser(lab, tmp_path, encoding):
    (tmp_path / "run.log").write_bytes(LOG.replace("\n", "\r\n").encode(encoding))
    found = lab("replay", tmp_path / "run.log")
    assert (found["accuracy"], found["logged_accuracy"], found["rows"][0]["answer"]) == (1, 0, "5")


def test_a_damaged_entry_is_named_and_not_skipped(tmp_path):
    (tmp_path / "run.log").write_text(LOG + LOG.replace("Q: ", "Q"))
    with pytest.raises(InputError, match="question 2 lacks its text"):
        read_log(tmp_path / "run.log")


def test_a_recording_is_a_model_that_says_what_it_lacks(tmp_path):
    (tmp_path / "run.log").write_text(LOG)
    questions = cot_core.QuestionSet("one", (cot_core.Question("1", "What is 2 plus 3?", gold="5"),))
    model = cot_core.open_model(str(tmp_path / "run.log"))
    answers = cot_core.compare(questions, ["zero-shot-cot", "manual-cot"], model).rows[0].answers
    assert (answers["zero-shot-cot"].correct, answers["zero-shot-cot"].origins) == (True, ["recorded"])
    assert "does not hold this prompt" in answers["manual-cot"].error
    with pytest.raises(ModelError, match="does not hold this prompt"):
        cot_core.generate(["Hello"], model)


@given(st.lists(st.sampled_from(LOG.splitlines(keepends=True)), max_size=14).map("".join))
def test_any_lines_give_entries_or_a_plain_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.log"
    path.write_text(text)
    try:
        assert all(entry.question and entry.trigger for entry in read_log(path))
    except InputError as error:
        assert "any.log" in str(error)


@pytest.mark.parametrize("name", benchmarks.BENCHMARKS)
def test_each_recording_holds_its_benchmark_and_reads_like_its_log(data, lab, name):
    model, questions = cot_core.open_model(f"gpt3:{name}"), cot_core.load_benchmark(name).questions
    prompts = [prompt for q in questions for prompt in (direct_prompt(q), Prompt(q.wording, trigger=THINK))]
    assert all(model.recall(Request(prompt.text, 1)) for prompt in prompts)
    for log in (f"{name}:zero-shot", f"{name}:zero-shot-cot"):
        found = lab("replay", f"gpt3:{log}")
        text = benchmarks.log_file(name, reasoning=log.endswith("cot")).read_text("utf-8")
        assert found["logged_accuracy"] == pytest.approx(float(text.rpartition("accuracy :")[2].split()[0]) / 100)
        assert abs(found["accuracy"] - found["logged_accuracy"]) <= (0.06 if log in APART else 0.01)


def test_the_checksums_are_those_of_the_published_files(data):
    listed = dict(map(str.split, (paths.ASSETS / "checksums.txt").read_text("utf-8").splitlines()))
    files = {name: data / name if (data / name).exists() else data / "zero_shot_cot" / name for name in listed}
    found = {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in files.items() if file.exists()}
    assert len(found) > 30 and found.items() <= listed.items()  # the folder may have no clone of active-prompt


def test_a_download_is_checked_and_kept_and_being_offline_is_explained(data, tmp_path, monkeypatch):
    monkeypatch.delenv("COT_LAB_DATA")
    (tmp_path / "dataset/AQuA").mkdir(parents=True)
    (tmp_path / "dataset/AQuA/test.json").write_text("tampered")
    shutil.copytree(data / "zero_shot_cot/dataset/MultiArith", tmp_path / "dataset/MultiArith")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as source:
        threading.Thread(target=source.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setattr(benchmarks, "SOURCE", f"http://127.0.0.1:{source.server_port}/")
        assert len(cot_core.load_benchmark("MultiArith")) == 600
        with pytest.raises(InputError, match="wrong checksum"):
            cot_core.load_benchmark("aqua")
        source.shutdown()
    monkeypatch.setattr(benchmarks, "SOURCE", f"http://127.0.0.1:{free_port()}/")
    assert len(cot_core.load_benchmark("multiarith")) == 600
    with pytest.raises(InputError, match=r"Check the connection.*COT_LAB_DATA"):
        cot_core.load_benchmark("svamp")
