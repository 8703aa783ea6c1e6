"""Another website cannot use the lab through a visitor's browser, and a class or a proxy still can."""

import httpx
import pytest
from helpers import lab_here
from wire import Caller

from cot_ui.session.join_link import is_loopback
from cot_ui.settings import ModelSettings

pytestmark = pytest.mark.usefixtures("no_logged_errors")
ROUTES = ("", "config", "login", "logout", "gradio_api/info", "lab/static/lab.js", "lab/command", "lab/logout", "none")


def test_a_lab_on_loopback_answers_no_other_name_on_any_route(server):
    with lab_here(ModelSettings("m", server.url, "host-key")) as lab:
        http, port = Caller(lab.url).http, httpx.URL(lab.url).port
        asking = {"action": "ask", "drafts": {"typed": "How many is 1 and 2?"}}
        for host in (f"site.example:{port}", "localhost.site.example", "127.0.0.1.site.example", "a.example@localhost"):
            forged = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
            for headers in (forged, {**forged, "X-Forwarded-Host": "localhost", "X-Forwarded-For": "127.0.0.1"}):
                replies = [
                    http.request(verb, r, headers=headers, json=asking) for r in ROUTES for verb in ("GET", "POST")
                ]
                assert {(reply.status_code, "--host 0.0.0.0" in reply.text) for reply in replies} == {(403, True)}
        for host in (f"localhost:{port}", f"[::1]:{port}", "127.0.0.1:8000", "LOCALHOST.", "lab.localhost"):
            assert http.post("lab/command", headers={"Host": host, "Origin": f"http://{host}"}, json={}).is_success
    assert server.requests == []


def test_a_shared_lab_answers_any_name_but_only_its_own_page():
    with lab_here(shared=True) as lab:
        http = Caller(lab.url).http
        statuses = [
            http.post("lab/command", headers=headers, json={}).status_code
            for headers in (
                {"Host": "192.0.2.7:7860", "Origin": "http://192.0.2.7:7860"},
                {"Host": "lab.example", "Origin": "https://lab.example:8443", "X-Forwarded-For": "192.0.2.1"},
                {"X-Forwarded-Host": "lab.example", "Origin": "http://lab.example"},
                {"Host": "192.0.2.7:7860", "Origin": "http://site.example"},
                {"Host": "192.0.2.7:7860", "Origin": "null"},
            )
        ]
    assert statuses == [200, 200, 200, 403, 403]


def test_every_loopback_address_counts_as_ones_own_computer():
    hosts = ("127.0.0.2", "::1", "[::1]", "localhost", "0.0.0.0", "::", "192.0.2.7", "")
    assert [is_loopback(host) for host in hosts] == [True] * 4 + [False] * 4
