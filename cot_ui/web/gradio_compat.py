"""All that the lab uses of Gradio's private parts. tests/test_hosting.py and test_api.py fail when they change."""

import gradio as gr
from gradio.context import LocalContext
from starlette.requests import Request


async def is_logged_in(request: Request) -> bool:
    """True on a lab with no password too."""
    return await request.app.is_authenticated(request)


async def login_name(request: Request) -> str:
    """Empty on a lab with no password."""
    return await request.app.get_current_user(request) or ""


def log_out(request: Request) -> None:
    """This browser only. Gradio's own route logs out everyone who typed the same name."""
    for token in request.cookies.values():
        request.app.tokens.pop(token, None)


def act_for(request: Request) -> None:
    """ZeroGPU reads whose quota to charge from the request that Gradio keeps in the context.

    It finds the server's port through the page. Without that, its forked worker keeps the visitors' sockets open, and
    a request hangs on one that the server has closed.
    """
    LocalContext.blocks.set(request.app.get_blocks())
    LocalContext.request.set(gr.Request(request))


def uploads_to(page: gr.Blocks) -> frozenset[str]:
    """The paths of the files that callers of the API have sent, until they expire."""
    return frozenset(page.upload_file_set)


def fetch_no_addresses(page: gr.Blocks) -> None:
    """Before an endpoint sees its inputs, Gradio would download any file that a caller names by its address."""

    async def leave(path: str) -> str:
        return path

    for endpoint in page.fns.values():
        for block in endpoint.inputs:
            block.async_move_resource_to_block_cache = leave
