"""The endpoints of Gradio's API. docs/api.md describes them, and programs rely on their names."""

import json
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import gradio as gr
from gradio import FileData
from pydantic import TypeAdapter, ValidationError

from cot_core import InputError
from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED
from cot_core.store.work import Upload
from cot_ui.session.caller import Caller, Document
from cot_ui.session.jobs import Job, Jobs
from cot_ui.session.registry import Registry
from cot_ui.web import gradio_compat, origins

_CALLS_AT_ONCE = 8  # each holds a thread, and the page needs the others
_SECONDS_BETWEEN_REPORTS = 1


def add_endpoints(page: gr.Blocks, registry: Registry) -> None:
    """Gradio shows callers each docstring and hint. It wants a generator's hint to be what it yields."""

    def cluster(  # type: ignore[misc]
        request: gr.Request, questions: FileData | str, k: int = DEFAULT_K, seed: int = DEFAULT_SEED
    ) -> dict:
        """Cluster questions: a file, lines of text, sample:NAME or benchmark:NAME."""
        yield from serve(request, lambda caller: caller.cluster(source(questions), *_as(int, k=k, seed=seed)))

    def build_demos(  # type: ignore[misc]
        request: gr.Request, questions: FileData | str, k: int = DEFAULT_K, seed: int = DEFAULT_SEED
    ) -> dict:
        """Choose one question from each cluster, and have the model write its rationale, as Auto-CoT does."""
        yield from serve(request, lambda caller: caller.build_demos(source(questions), *_as(int, k=k, seed=seed)))

    def compare(  # type: ignore[misc]
        request: gr.Request,
        question: str,
        pool: FileData | str = "sample:look-alikes",
        methods: str = "retrieval,random,auto",
        gold: str = "",
        k: int = DEFAULT_K,
        seed: int = DEFAULT_SEED,
    ) -> dict:
        """Answer one question by several methods, with demonstrations from the pool."""

        def work(caller: Caller) -> Document:
            text, names, expected = _as(str, question=question, methods=methods, gold=gold)
            return caller.compare(text, source(pool), names.split(","), expected, *_as(int, k=k, seed=seed))

        yield from serve(request, work)

    def see(  # type: ignore[misc]
        request: gr.Request,
        image: FileData,
        question: str,
        choices: list[str] | None = None,
        context: str = "",
        engine: str = "",
    ) -> dict:
        """Write a rationale about a picture, and infer the answer from it."""

        def work(caller: Caller) -> Document:
            text, hint, name = _as(str, question=question, context=context, engine=engine)
            (options,) = _as(list[str], choices=choices or [])
            return caller.see(upload(image), text, options, hint, name)

        yield from serve(request, work)

    def ask(  # type: ignore[misc]
        request: gr.Request, prompt: FileData, question: str, use_hosts_model: bool = False
    ) -> dict:
        """Answer a question with a saved prompt: a .cotprompt file."""

        def work(caller: Caller) -> Document:
            (text,), (is_hosts,) = _as(str, question=question), _as(bool, use_hosts_model=use_hosts_model)
            return caller.ask(upload(prompt), text, use_hosts_model=is_hosts)

        yield from serve(request, work)

    def serve(request: gr.Request, work: Callable[[Caller], Document]) -> Iterator[Document]:
        """Gradio ends a generator whose client has gone, and so the work stops too."""
        hosting = registry.hosting_for(is_owner=not origins.is_forwarded(request.headers))
        name, jobs, found = registry.name_of(f"api {request.session_hash}", is_owner=False), Jobs(nullcontext), {}

        def do(job: Job) -> None:
            found.update(work(Caller(name, hosting, registry.database, job.report)))

        job = jobs.start("api", do)
        try:
            while not job.done.wait(_SECONDS_BETWEEN_REPORTS):
                yield {"status": job.status}
        finally:
            job.cancel()
        if notice := jobs.notices.get("api"):
            raise gr.Error(notice.text, print_exception=False)
        # A model's text can hold half of a surrogate pair, which Gradio cannot send.
        yield json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"))

    def source(given: object) -> Upload | str:
        return given if isinstance(given, str) else upload(given)

    def upload(given: object) -> Upload:
        path = given.get("path") if isinstance(given, dict) else None
        if not isinstance(path, str) or path not in gradio_compat.uploads_to(page):
            raise InputError("Send the file itself, as gradio_client.handle_file does for a file on your computer.")
        return Upload(Path(path).name, Path(path).read_bytes())

    for endpoint in (cluster, build_demos, compare, see, ask):
        gr.api(endpoint, concurrency_id="api", concurrency_limit=_CALLS_AT_ONCE)
    gradio_compat.fetch_no_addresses(page)


def _as(kind: Any, **given: object) -> list[Any]:
    """Gradio passes on whatever a caller sent."""
    for name, value in given.items():
        try:
            TypeAdapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            raise InputError(f"{name}: {error.errors()[0]['msg']}.") from None
    return list(given.values())
