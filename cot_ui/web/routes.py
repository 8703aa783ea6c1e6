"""What static/connection.js calls: commands go in, and views come out. These routes are the page's alone."""

import asyncio
import io
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from cot_core import InputError
from cot_core.questions.folders import MAX_FILES
from cot_core.questions.table import MAX_BYTES
from cot_core.questions.thumbnails import thumbnail_url
from cot_core.store.archive import most_experiment_bytes
from cot_core.store.database import StoreError
from cot_core.store.work import Upload
from cot_ui.session.commands import Given, dispatch
from cot_ui.session.commands.questions import most_upload_bytes
from cot_ui.session.commands.student import MOST_NAME
from cot_ui.session.jobs import Notice, explained
from cot_ui.session.registry import Registry
from cot_ui.session.session import Session
from cot_ui.web import downloads, gradio_compat, origins, views  # noqa: F401  (downloads registers its command)
from cot_ui.web.views.markup import PLOTLY, STATIC, render

_SECONDS_OF_A_POLL = 20
_MOST_POLL_BYTES = 20_000
_SEVERAL_FILES = "application/x-lab-files"
_THUMBNAIL_SIDE = 240
_Message = TypeVar("_Message", bound=BaseModel)


class Command(BaseModel):
    """With no `action`, it only brings `drafts`: what has been typed since the last one."""

    action: str = ""
    place: str = "page"
    data: dict[str, str] = {}
    drafts: dict[str, str] = {}


class Poll(BaseModel):
    """What the page shows now. With no `tab` it is out of sight, and only says that it is still there."""

    tab: str = ""
    revision: int = 0
    digests: dict[str, str] = {}


def routes(registry: Registry) -> APIRouter:
    router = APIRouter(default_response_class=_AsciiJson)
    files = {path.name: path for path in (*STATIC.glob("*.js"), PLOTLY)}

    async def ticket_of(request: Request) -> str:
        if not origins.is_from_own_page(request.headers):
            raise HTTPException(403, "Only the lab's own page may call it.")
        if not re.fullmatch("[0-9a-f]{32}", ticket := request.headers.get("X-Lab-Ticket", "")):
            raise HTTPException(400, "Your session has expired. Reload the page.")
        return ticket

    Ticket = Annotated[str, Depends(ticket_of)]

    async def visitor(request: Request, ticket: Ticket) -> Session:
        if not await gradio_compat.is_logged_in(request):
            raise HTTPException(401, "You are no longer logged in, perhaps because the lab was restarted.")
        try:
            session = await run_in_threadpool(registry.find, ticket, is_owner=not origins.is_forwarded(request.headers))
        except InputError as error:
            raise HTTPException(400, str(error)) from error
        session.login_name = (await gradio_compat.login_name(request))[:MOST_NAME]
        return session

    Visitor = Annotated[Session, Depends(visitor)]

    @router.post("/lab/command")
    async def command(request: Request, session: Visitor) -> Response:
        given = await _message(request, Command, MAX_BYTES)
        return await run_in_threadpool(_carry_out, request, session, given)

    @router.post("/lab/upload")
    async def upload(request: Request, session: Visitor, action: str, place: str, name: str) -> Response:
        most = dict.fromkeys(("upload-questions", "upload-pool"), most_upload_bytes(session))
        most["upload-experiment"] = most_experiment_bytes(limited=session.hosting.shared)
        body = await _body(request, most.get(action, MAX_BYTES))
        if request.headers.get("Content-Type") == _SEVERAL_FILES:
            body = await run_in_threadpool(_zipped, body)
        file = Upload(name[-200:], body)
        return await run_in_threadpool(_carry_out, request, session, Command(action=action, place=place), file)

    @router.post("/lab/views")
    async def poll(request: Request, session: Visitor) -> Response:
        shown = await _message(request, Poll, _MOST_POLL_BYTES)
        if shown.tab:
            await _changed(session, shown.revision)
        if not shown.tab or session.is_over or await request.is_disconnected():
            return _AsciiJson({"revision": 0, "views": {}})
        revision, drawn = await run_in_threadpool(views.draw, session, shown.tab, shown.digests)
        return _AsciiJson({"revision": revision, "views": drawn})

    @router.post("/lab/thumbnail")
    def map_thumbnail(session: Visitor, position: int) -> Response:
        """The first picture of the question at that place on the map."""
        mapped = session.workspace.mapped
        images = mapped[position].images if 0 <= position < len(mapped) else ()
        return _AsciiJson(thumbnail_url(images[0].data, _THUMBNAIL_SIDE) if images else "")

    @router.post("/lab/logout")
    async def log_out(request: Request, ticket: Ticket) -> Response:
        """It needs no login, since a restart ends those. The ticket shows whose work it is."""
        name = registry.name_of(ticket, is_owner=not origins.is_forwarded(request.headers))
        try:
            await run_in_threadpool(registry.end, name)
        except StoreError as error:
            raise HTTPException(500, str(error)) from error
        gradio_compat.log_out(request)
        return _AsciiJson({})

    @router.get("/logout")
    def log_out_page() -> Response:
        """Only the browser knows its ticket, so a page has to send it."""
        return HTMLResponse(render("logout"))

    @router.get("/lab/static/{name}")
    def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        keeping = "max-age=86400" if files[name] == PLOTLY else "no-cache"
        return FileResponse(files[name], media_type="text/javascript", headers={"Cache-Control": keeping})

    return router


class _AsciiJson(JSONResponse):
    """A model's text can hold half of a surrogate pair, which UTF-8 cannot."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()


def _carry_out(request: Request, session: Session, command: Command, file: Upload | None = None) -> Response:
    gradio_compat.act_for(request)
    done = dispatch(session, command.action, command.drafts, Given(command.data, command.place, file))
    answer = {"revision": done.revision, "tab": done.tab, "scroll": done.scroll}
    if not done.download:
        return _AsciiJson(answer)
    try:
        data = done.download.make()
    except Exception as error:
        with session.changing():
            session.jobs.notices[command.place[:80]] = Notice(explained(error), "error")
        return _AsciiJson(answer | {"revision": session.revision})
    headers = {"X-Lab-File": quote(done.download.name), "X-Lab-Revision": str(session.revision)}
    return Response(data, media_type="application/octet-stream", headers=headers)


async def _changed(session: Session, revision: int) -> None:
    """Waits without a thread, so that a class of open pages costs next to nothing."""
    event = asyncio.Event()
    wake: Callable[[], object] = partial(asyncio.get_running_loop().call_soon_threadsafe, event.set)
    session.listeners.add(wake)
    try:
        if session.revision == revision:
            with suppress(TimeoutError):
                await asyncio.wait_for(event.wait(), _SECONDS_OF_A_POLL)
    finally:
        session.listeners.discard(wake)


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > limit:
                raise HTTPException(413, f"That is larger than {limit / 10**6:g} MB, which is the limit.")
    except ClientDisconnect:  # a page drops its poll when it turns to another tab
        raise HTTPException(400, "The request was broken off.") from None
    return bytes(body)


def _zipped(body: bytes) -> bytes:
    """A folder comes as one line of JSON, with the size of each path, and then the files. It is kept as a .zip."""
    content, zipped = io.BytesIO(body), io.BytesIO()
    try:
        sizes = TypeAdapter(dict[str, NonNegativeInt]).validate_json(content.readline())
    except ValidationError:
        raise HTTPException(400, "The lab cannot read what the page sent. Reload the page.") from None
    if len(sizes) > MAX_FILES:
        raise HTTPException(413, f"That is more than {MAX_FILES:,} files, which is the limit.")
    with zipfile.ZipFile(zipped, "w") as archive:
        for path, size in sizes.items():
            archive.writestr(zipfile.ZipInfo(path[-1000:]), content.read(min(size, len(body))))
    return zipped.getvalue()


async def _message(request: Request, kind: type[_Message], limit: int) -> _Message:
    try:
        return kind.model_validate_json(await _body(request, limit))
    except ValidationError:  # its text would repeat the input, which may hold a key
        raise HTTPException(400, "The lab cannot read what the page sent. Reload the page.") from None
