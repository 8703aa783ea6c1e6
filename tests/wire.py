"""A visitor with no browser, who sends Gradio's requests directly. The hosting tests and bench/classroom.py use it."""

import json
import secrets
import time
from contextlib import contextmanager

import httpx


def texts_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [text for item in value for text in texts_in(item)] if isinstance(value, list) else [str(value)]


class Caller:
    """Controls are named by their label, or a button by its text. `heard` is all that the lab has sent."""

    def __init__(self, url, password=None):
        self.http = httpx.Client(base_url=url, timeout=3600, trust_env=False)
        self.ticket, self.session, self.heard = secrets.token_hex(16), secrets.token_hex(6), []
        if password:
            self.http.post("login", data={"username": "anyone", "password": password}).raise_for_status()
        config = self.http.get("config").raise_for_status().json()
        self._parts = {part["id"]: part["props"] for part in config["components"]}
        self._events = config["dependencies"]
        self.values = {}

    def upload(self, button, name, content, **options):
        (path,) = self.http.post("gradio_api/upload", files={"files": (name, content)}).raise_for_status().json()
        return self.give_file(button, path, **options)

    def give_file(self, button, path, **options):
        self.values[button] = {"path": path, "meta": {"_type": "gradio.FileData"}}
        return self.fire(button, "upload", **options)

    def fire(self, name, event="click", *, data=None, on_message=None):
        """Gives the text of the replies. `on_message` is told each, and the seconds since the request."""
        started, said = time.perf_counter(), []
        self.send(name, event, data)
        with self.http.stream("GET", "gradio_api/queue/data", params={"session_hash": self.session}) as stream:
            for line in filter(lambda line: line.startswith("data: "), stream.iter_lines()):
                message = json.loads(line[6:])
                said.append("\n".join(texts_in(message.get("output", ""))))
                if on_message and on_message(said[-1], time.perf_counter() - started):
                    break
        self.heard += said
        return "\n".join(said)

    def send(self, name, event="click", data=None):
        listener = next(
            listener
            for listener in self._events
            for part, kind in listener["targets"]
            if kind == event and (name is None or name in self._names(part))
        )
        given = [self._value(part) for part in listener["inputs"][1:]]
        body = {"data": [self.ticket, *given], "fn_index": listener["id"], "session_hash": self.session}
        self.http.post("gradio_api/queue/join", json={**body, "event_data": data}).raise_for_status()

    @contextmanager
    def page_open(self):
        with self.http.stream("GET", f"gradio_api/heartbeat/{self.session}"):
            self.fire(None, "load")
            yield

    def _names(self, part):
        return [self._parts[part].get(key) for key in ("elem_id", "label", "value")]

    def _value(self, part):
        return self.values.get(self._parts[part].get("label"), self._parts[part].get("value"))
