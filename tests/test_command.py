import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, SMALLEST, free_port, serving, sums_csv

from cot_core.methods.registry import all_methods
from cot_ui.cli.main import main


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "sums.csv").write_text(sums_csv())
    return path


def test_questions(lab, file):
    found = lab("questions", file)
    assert (found["answer_type"], found["warnings"], len(found["questions"])) == ("number", [], 12)
    assert (
        found["questions"][0].items()
        >= {"id": "1", "text": "What is 0 plus 100?", "choices": [], "gold": "100"}.items()
    )


def test_score(lab, tmp_path):
    rows = [
        {"output": "So 0.", "gold": 0, "answer_type": "number"},
        {"output": "", "gold": True, "answer_type": "yes_no"},
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    expected = [{"answer": "0", "correct": True}, {"answer": None, "correct": False}]
    assert lab("score", path) == {"accuracy": 0.5, "rows": expected}


def test_methods(lab):
    names = [method["name"] for method in lab("methods")["methods"]]
    assert names[:5] == ["zero-shot", "zero-shot-cot", "retrieval", "random", "auto"]
    assert sorted(names) == sorted(method.name for method in all_methods().values())
    assert {"self-consistency", "least-to-most", "program", "self-prompting", "prompt-pg"} < set(names)


def test_demos_then_compare_with_them(lab, file, server, tmp_path, monkeypatch):
    monkeypatch.setenv("COT_LAB_API_KEY", "the-key")
    flags = ["--k", 3, "--model", "m", "--base-url", server.url]
    built = lab("demos", file, *flags, "--export", tmp_path / "demos.json")
    assert ([demo["cluster"] for demo in built["demos"]], built["rationales_used"]) == ([0, 1, 2], 3)
    assert sum(cluster["size"] for cluster in built["clusters"]) == 12
    assert all(cluster["error_rate"] is None for cluster in built["clusters"] if cluster["size"] > 1)

    server.requests.clear()
    flags += ["--limit", 2, "--demos", tmp_path / "demos.json"]
    first, again = lab("compare", file, *flags), lab("compare", file, *flags)
    assert (first["model_calls"], again["model_calls"]) == (len(server.requests), 0)
    assert lab("compare", file, *flags, "--no-cache")["model_calls"] >= first["model_calls"]
    assert server.requests[0][0]["Authorization"] == "Bearer the-key"
    assert list(first["methods"]) == ["auto", "retrieval", "random"]
    for method in first["methods"].values():
        assert (method["accuracy"], [row["id"] for row in method["rows"]]) == (1, ["1", "2"])
        assert method["rows"][0]["prompt"].count("Q: ") == 4


def test_generate(lab, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"prompt": "1, 2, 3,"}\n{"prompt": "a b c"}\n')
    made = lab("generate", path, "--model", SMALLEST, "--max-tokens", 2)
    assert (made["outputs"], made["seconds"] > 0) == ([" 4", " d e"], True)


def test_see(lab):
    image, question = ROOT / "assets/images/magnets_alike.png", "Will these magnets attract or repel each other?"
    options = "--choice", "attract", "--choice", "repel"
    sight = lab("see", image, "--question", question, *options, "--engine", "fusion")
    assert (sight["answer"], sight["engine"], "Like poles repel" in sight["rationale"]) == ("B", "fusion", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("questions missing.csv", "No such file"),
        ("questions FILE --gold-column nope", "no column “nope”"),
        ("score FILE", "not valid JSON"),
        ("compare FILE --methods magic", "no method “magic”"),
        ("compare FILE --limit 0", "at least 1"),
        ("demos FILE --k 0", "k must be"),
        ("demos FILE --seed -1", "seed must be"),
        ("demos FILE --base-url http://127.0.0.1:1/v1", "Name the model"),
        ("see FILE --question Why", "not a picture"),
        ("see FILE --question Why --engine magic", "no engine"),
        ("compare FILE --methods self-prompting", "only for questions with text answers"),
        ("compare FILE --methods self-consistency --base complexity", "already takes a vote"),
        ("compare FILE --samples 0", "from 1 to 100"),
        ("questions benchmark:nope", "no benchmark “nope”"),
        ("replay FILE", "is not a log"),
        ("study choice FILE --seeds 0", "number of seeds"),
        ("export FILE --to out.pdf", "must end in"),
        ("export FILE --to out.csv", "not an experiment"),
        ("deploy lab --dry-run", "OWNER/NAME"),
        ("deploy a/b --dry-run --send HOME", "COT_LAB_ variable"),
        ("--port 70000", "port must be"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(capsys, file, arguments, cause):
    assert main([str(file) if word == "FILE" else word for word in arguments.split()]) == 2
    output = capsys.readouterr()
    assert (output.out, cause in output.err) == ("", True)


def test_the_page_is_served_and_drawn_with_nothing_heavy_loaded():
    program = """import sys
from cot_ui.session.hosting import Hosting
from cot_ui.settings import ModelSettings
from cot_ui.web import server, views
with server.serving(Hosting(ModelSettings()), "127.0.0.1", None) as lab:
    assert "Word problems" in views.draw(lab.registry.find("0" * 32, is_owner=True), "questions", {})[1]["summary"][1]
print(*{"torch", "transformers", "umap", "sklearn", "openai"} & set(sys.modules))"""
    assert (
        subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, check=True).stdout.split() == []
    )


def test_the_wheel_runs_the_lab_away_from_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--wheel", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert "cot-lab = cot_ui.cli.main:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text("utf-8")
    program = "import cot_core.paths as p, cot_ui.cli.main as m; print(p.ASSETS, flush=True); m.main()"
    port, log = free_port(), tmp_path / "log"
    with serving([sys.executable, "-c", program, "--port", str(port)], f"http://127.0.0.1:{port}/", log, cwd=site):
        assert log.read_text("utf-8").splitlines()[0].endswith(str(Path("site/cot_core/assets")))
