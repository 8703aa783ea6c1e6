"""A shared lab's rules, tried past the page, against servers on loopback."""

import httpx
import pytest
from helpers import SMALLEST, FakeServer, ScriptedModel, free_port, lab_at, lab_here
from wire import Caller

from cot_core import InputError, ModelSpec
from cot_core.questions.table import MAX_BYTES
from cot_ui.session import registry
from cot_ui.session.hosting import Hosting
from cot_ui.settings import ModelSettings

pytestmark = pytest.mark.usefixtures("no_logged_errors")
HOST_KEY, PASSWORD = "host-key-123", "open sesame"
ONLY_ZERO_SHOT = {f"method:{name}": "" for name in ("zero-shot-cot", "retrieval", "random", "auto")}


@pytest.fixture
def allowed():
    with FakeServer() as running:
        yield running


@pytest.fixture
def start(server, allowed, home):
    rules = {"models": (SMALLEST,), "servers": (allowed.url,), "calls_per_visitor": 3, "calls_in_all": 5}
    port, model = free_port(), ModelSettings("m", server.url, HOST_KEY)
    yield lambda: lab_here(model, port, shared=True, password=PASSWORD, **rules)
    assert not any(b"-key-" in file.read_bytes() for file in home.iterdir() if file.is_file())


@pytest.fixture
def shared(start):
    with start() as running:
        yield running


@pytest.fixture
def caller(shared):
    return Caller(shared.url, PASSWORD)


def ask(caller, text):
    caller.give("ask", {**ONLY_ZERO_SHOT, "typed": text}, "one")
    return caller.when_done("compare", "ask-bar") + caller.text("columns")


def apply(caller, form, key=""):
    caller.give("apply-model", {f"model-{name}": value for name, value in form.items()}, "model", key=key)
    return caller.when_done("questions", "model-panel")


def test_nothing_answers_without_the_password(shared):
    with pytest.raises(httpx.HTTPStatusError):
        Caller(shared.url, "guess")
    stranger = Caller(shared.url).http
    replies = [stranger.post(f"lab/{route}", json={}) for route in ("command", "upload", "views")]
    assert [reply.status_code for reply in (*replies, stranger.get("config"))] == [401] * 4


def test_logging_out_ends_this_browsers_session_alone(shared, caller):
    other = Caller(shared.url, PASSWORD)
    for each in (caller, other):
        ask(each, "How many is 1 and 2?")
    caller.http.post("lab/logout").raise_for_status()
    assert caller.http.post("lab/views", json={}).status_code == 401
    back = Caller(shared.url, PASSWORD, caller.ticket)
    assert [each.when_done("compare", "runs")[:13] for each in (back, other)] == ["Your runs (0)", "Your runs (1)"]


def test_the_hosts_key_is_capped_for_each_browser_and_in_all_over_a_restart(start, server):
    with start() as lab:
        first = Caller(lab.url, PASSWORD)
        said = [ask(first, f"How many is {number} and 1?") for number in range(4)]
        assert ["yours are used up" in text for text in said] == [False, False, False, True]
        assert "cached" in ask(first, "How many is 0 and 1?")
        assert HOST_KEY not in "".join(first.heard) + first.http.get("config").text
        first.http.post("lab/logout")
    with start() as lab:
        first, second = Caller(lab.url, PASSWORD, first.ticket), Caller(lab.url, PASSWORD)
        apply(first, {"place": "host"})  # choosing the model again brings no new calls
        assert "yours are used up" in ask(first, "How many is 9 and 1?")
        assert ["in all" in ask(second, f"How many is {n} and 2?") for n in range(3)] == [False, False, True]
    sent = [(headers["Authorization"], body["model"]) for headers, body in server.requests]
    assert sent == [(f"Bearer {HOST_KEY}", "m")] * 5


def test_a_visitors_key_goes_to_an_allowed_server_and_ends_with_the_page(shared, caller, server, allowed, monkeypatch):
    with FakeServer() as other:
        for address in (other.url, server.url):
            assert "does not allow" in apply(caller, {"place": "server", "url": address, "remote": "big"})
    assert "now come from big" in apply(caller, {"url": allowed.url}, "own-key-456")
    ask(caller, "How many is 40 and 2?")
    assert ({headers["Authorization"] for headers, _ in allowed.requests}, other.connections) == (
        {"Bearer own-key-456"},
        0,
    )
    assert "own-key" not in "".join(caller.heard)
    monkeypatch.setattr(registry, "SECONDS_UNTIL_GONE", 0)
    shared.registry.let_go_of_absent()
    ask(caller, "How many is 40 and 3?")
    assert allowed.requests[-1][0]["Authorization"] == "Bearer none"


def test_a_visitor_cannot_name_a_file_or_a_folder(caller, tmp_path):
    (tmp_path / "problems.json").write_text("How many secrets are there?")
    assert "does not allow" in apply(caller, {"place": "local", "local": str(tmp_path)})
    caller.give("browse-folder", {"folder": str(tmp_path)}, "folder")
    assert str(tmp_path) not in caller.when_done("multimodal", "picture-source")
    for route in (f"gradio_api/file={tmp_path}/problems.json", "lab/static/..%2Froutes.py"):
        assert caller.http.get(route).status_code in (403, 404)
    assert "now come from SmolLM2-135M" in apply(caller, {"local": SMALLEST})


def test_what_is_too_large_or_from_another_site_is_refused(caller):
    with pytest.raises(httpx.HTTPStatusError, match="413"):
        caller.upload("upload-questions", "big.csv", b"x" * (MAX_BYTES + 1))
    assert caller.http.post("lab/command", json={}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


@pytest.mark.parametrize("headers", [{"X-Forwarded-Host": "lab.example"}, {"X-Forwarded-For": "192.0.2.1"}])
def test_on_ones_own_computer_a_request_by_another_way_is_not_the_owners(headers):
    with lab_here() as lab:
        Caller(lab.url).give("", {"typed": "My private question"})
        for visitor, is_owner in ((Caller(lab.url), True), (Caller(lab.url, headers=headers), False)):
            assert ("My private question" in visitor.when_done("compare", "question-form")) == is_owner


def test_a_job_knows_the_request_that_started_it(caller, monkeypatch):
    """ZeroGPU reads the visitor's token from it, and the port whose sockets its worker is to close."""
    from gradio.context import LocalContext

    def open_model(spec):
        tokens.append(LocalContext.request.get().headers["x-token"])
        tokens.append(LocalContext.blocks.get().server.config.port)
        return ScriptedModel()

    tokens = []
    monkeypatch.setattr(ModelSpec, "open", open_model)
    caller.http.headers["X-Token"] = "mine"
    apply(caller, {"place": "local", "local": SMALLEST})
    assert tokens == ["mine", caller.http.base_url.port]


@pytest.mark.parametrize(
    "wish",
    [
        ModelSpec("/some/folder"),
        ModelSpec("/var/some.log"),
        ModelSpec("gpt3:../multiarith"),
        ModelSpec("m", "http://127.0.0.1:1/v1", 30_000),
        ModelSpec("m", "http://127.0.0.1:2/v1/../admin"),
    ],
)
def test_the_rules_hold_even_if_a_control_let_a_value_through(wish):
    host = ModelSettings("m", "http://127.0.0.1:1/v1", HOST_KEY)
    with pytest.raises(InputError):
        Hosting(host, True, (SMALLEST,), ("http://127.0.0.1:2/v1",)).permit(wish)


@pytest.mark.slow
def test_by_default_it_listens_on_loopback_and_downloaded_models_need_no_network(new_home):
    import psutil

    from cot_core.clustering.embedding import ENCODERS
    from cot_core.models import hub

    for name in (SMALLEST, ENCODERS["english"]):
        hub.fetch(name, print)
    with FakeServer() as watcher:
        address = watcher.url.removesuffix("/v1")
        through = {"HF_ENDPOINT": address, "NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost"}
        through |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"), address)
        with lab_at(new_home(), "--model", SMALLEST, **through) as url:
            caller = Caller(url)
            caller.upload("upload-questions", "q.txt", b"How many is 1 and 2?\nHow many is 3 and 4?")
            caller.when_done("questions", "source")
            assert "2 questions" in caller.text("summary")
            assert "live · SmolLM2-135M" in ask(caller, "How many is 5 and 6?")
            port = httpx.URL(url).port
            listening = {c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.port == port}
    assert (listening, watcher.connections) == ({"127.0.0.1"}, 0)
