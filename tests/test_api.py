"""Gradio's API, called with gradio_client on a real server on loopback."""

import re
from contextlib import closing
from dataclasses import replace

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError, AuthenticationError
from helpers import ROOT, FakeServer, atlas_of, carried_out, lab_here, prompt_of, spec_on, sums, sums_csv, wait_until
from wire import Caller

from cot_core import ModelSpec
from cot_core.clustering.clusterer import Clusterer
from cot_core.optimize.saved_prompt import prompt_of as prompt_of_run
from cot_core.store.prompt_file import prompt_bytes
from cot_ui.settings import ModelSettings
from cot_ui.web import api_limits

pytestmark = pytest.mark.usefixtures("no_logged_errors")
HOST_KEY, PASSWORD = "host-key-123", "open sesame"
MAGNETS = ROOT / "assets/images/magnets.png"


@pytest.fixture
def url(server, tmp_path, monkeypatch, request):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    rules = {"shared": True, "password": PASSWORD, **getattr(request, "param", {})}
    with lab_here(ModelSettings("m", server.url, HOST_KEY), **rules) as lab:
        yield lab.url


def client_of(url, password=PASSWORD):
    return closing(Client(url, auth=password and ("anyone", password), verbose=False, analytics_enabled=False))


@pytest.fixture
def client(url):
    with client_of(url) as opened:
        yield opened


@pytest.fixture
def sums_file(tmp_path):
    (tmp_path / "sums.csv").write_text(sums_csv(6))
    return tmp_path / "sums.csv"


def ask(client, number):
    return client.predict(f"What is {number} plus 1?", "What is 1 plus 2?", "zero-shot", api_name="/compare")


def test_a_program_clusters_builds_and_compares(client, sums_file, server):
    listed = client.view_api(return_format="dict", print_info=False)["named_endpoints"]
    assert set(listed) == set(re.findall(r"(?m)^\| `(/\w+)`", (ROOT / "docs/api.md").read_text("utf-8")))
    found = client.predict("How many apples?\nHow many red apples?\nWho wrote Emma?", k=2, api_name="/cluster")
    first, second, third = (each["cluster"] for each in found["questions"])
    assert first == second != third
    assert found["clusters"][first]["size"] == 2

    pool = handle_file(sums_file)
    built = client.predict(pool, k=2, api_name="/build_demos")
    assert [demo["origins"] for demo in built["demos"]] == [["live"]] * 2
    found = client.predict("What is 40 plus 2?", pool, "auto,zero-shot", gold="42", k=2, api_name="/compare")
    auto = found["methods"]["auto"]
    assert (found["model"], auto["answer"], auto["correct"], auto["origins"]) == ("m", "42", True, ["live"])
    assert [demo["question"] for demo in auto["demos"]] == [demo["question"] for demo in built["demos"]]
    assert auto["prompt"] in [prompt_of(body) for _, body in server.requests]
    assert HOST_KEY not in repr(found)


def test_a_saved_prompt_answers_but_reaches_no_model_that_the_host_did_not_allow(client, server, tmp_path):
    def ask_with(variant, **options):
        (path := tmp_path / "mine.cotprompt").write_bytes(prompt_bytes(replace(saved, variant=variant)))
        return client.predict(handle_file(path), "What is 40 plus 2?", **options, api_name="/ask")

    run = carried_out(spec_on(atlas := atlas_of(sums(6)), ["retrieval"]), atlas)
    saved = replace(prompt_of_run(run, "retrieval", Clusterer(atlases=[atlas])), replies={})
    saved = replace(saved, atlas=Clusterer().atlas(atlas.question_set, 2, 0))
    hosts = replace(saved.variant, model=ModelSpec("m", server.url))
    found = ask_with(hosts)
    assert (found["answer"], found["origins"], len(found["demos"])) == ("42", ["live"], 2)
    with FakeServer() as elsewhere:
        for model in (ModelSpec("m", elsewhere.url), ModelSpec("dear", server.url), ModelSpec(str(tmp_path))):
            writes = replace(hosts, demonstrations=replace(hosts.demonstrations, author=model))
            for variant in (replace(hosts, model=model), writes):
                with pytest.raises(AppError, match="this lab does not offer"):
                    ask_with(variant)
        assert ask_with(replace(hosts, model=ModelSpec("m", elsewhere.url)), use_hosts_model=True)["answer"] == "42"
        assert (elsewhere.connections, {body["model"] for _, body in server.requests}) == (0, {"m"})


def test_a_program_asks_about_a_picture(client):
    question, choices = "Will these magnets attract or repel each other?", ["attract", "repel"]
    seen = client.predict(handle_file(MAGNETS), question, choices, engine="fusion", api_name="/see")
    assert (seen["answer"], seen["engine"], "magnets" in seen["rationale"]) == ("A", "fusion", True)


@pytest.mark.parametrize("url", [{"calls_per_visitor": 2, "calls_in_all": 3}], indirect=True)
def test_the_password_and_both_caps_hold(url, client, server):
    for password in (None, "guess"):
        with pytest.raises((AuthenticationError, ValueError), match=r"(?i)credentials|could not login"):
            client_of(url, password)
    stranger = Caller(url).http
    assert stranger.post("gradio_api/call/compare", json={"data": ["What is 1 plus 1?"]}).status_code == 401
    assert stranger.post("gradio_api/upload", files={"files": ("a.txt", b"abc")}).status_code == 401
    for number in range(2):
        ask(client, number)
    with pytest.raises(AppError, match="yours are used up"):
        ask(client, 12)
    assert ask(client, 0)["methods"]["zero-shot"]["origins"] == ["cached"]
    with client_of(url) as other:
        ask(other, 20)
        with pytest.raises(AppError, match="in all"):
            ask(other, 21)
    assert [headers["Authorization"] for headers, _ in server.requests] == [f"Bearer {HOST_KEY}"] * 3


def test_bad_input_gets_a_sentence_and_no_path_or_address_is_opened(url, client, sums_file, monkeypatch):
    for given, said in (({"k": 0}, "k must be"), ({"k": "two"}, "k: .* integer"), ({"questions": " "}, "Give some")):
        with pytest.raises(AppError, match=said):
            client.predict(**{"questions": "How many?", **given}, api_name="/cluster")
    assert [each["text"] for each in client.predict(str(sums_file), api_name="/cluster")["questions"]] == [
        str(sums_file)
    ]
    with FakeServer() as elsewhere:
        for named in (handle_file(f"{elsewhere.url}/models"), {"path": str(sums_file)}):
            with pytest.raises(AppError, match="Send the file itself"):
                client.predict(named, api_name="/cluster")
        assert elsewhere.connections == 0

    http, file = Caller(url, PASSWORD).http, {"files": ("a.txt", b"abc")}
    (path,) = http.post("gradio_api/upload", files=file).json()
    monkeypatch.setattr(api_limits, "MOST_WAITING_BYTES", 2)
    replies = (
        http.get(f"gradio_api/file={path}"),
        http.post("gradio_api/upload", files=file),
        http.post("gradio_api/call/cluster", json={"data": ["x" * api_limits.MOST_CALL_BYTES]}),
        http.post("gradio_api/call/cluster", json={"data": ["x"]}, headers={"Origin": "http://site.example"}),
    )
    assert [reply.status_code for reply in replies] == [404, 507, 413, 403]


def test_work_stops_when_its_caller_has_gone(url, server, monkeypatch):
    from cot_ui.session.jobs import Job

    stopped, cancel = [], Job.cancel
    monkeypatch.setattr(Job, "cancel", lambda job: (cancel(job), stopped.append(job)))
    server.hold()
    http = Caller(url, PASSWORD).http
    asked = {"data": ["What is 1 plus 1?", "How many?", "zero-shot", "", 1, 0]}
    event = http.post("gradio_api/call/compare", json=asked).json()["event_id"]
    with http.stream("GET", f"gradio_api/call/compare/{event}") as stream:
        assert "status" in next(line for line in stream.iter_lines() if line.startswith("data: ["))
        server.wait_for_requests(1)
    wait_until(lambda: stopped, 30)
    assert stopped[0].done.wait(30)
