"""Ask again, with a higher limit on tokens, when a reply was cut off."""

from dataclasses import replace

from cot_core.answers.turns import thinking_spans
from cot_core.models.protocol import Model, Reply, Request
from cot_core.models.runner import Addressed, Recipe

CEILING_ON_A_SERVER, CEILING_HERE = 16_384, 4096
_GROWTH, _FIRST_RAISE = 4, 1024


def whole_reply(model: Model, request: Request) -> Recipe[tuple[Request, Reply]]:
    """The last request and its reply, whose tokens and time include those of the earlier tries.

    Each try is a request of its own, so the cache and the packs answer those that they have.
    """
    reply: Reply = yield Addressed(model, request)
    ceiling = model.budget.ceiling
    while _needs_more(model, request, reply) and request.max_tokens < ceiling:
        limit = min(ceiling, max(_FIRST_RAISE, _GROWTH * request.max_tokens))
        longer = replace(request, max_tokens=limit, raised=True)
        again: Reply = yield Addressed(model, longer)
        if again.refused:  # the prompt was taken before, so the model has no room for so many tokens
            ceiling = limit // 2
        else:
            request, reply = longer, _with_cost_of(reply, again)
    return request, reply


def _needs_more(model: Model, request: Request, reply: Reply) -> bool:
    """A model that only continues a text has no end to reach, and would fill any limit."""
    return reply.finish == "length" and ((model.chats and not request.raw) or bool(thinking_spans(reply.text)))


def _with_cost_of(earlier: Reply, reply: Reply) -> Reply:
    return replace(
        reply,
        prompt_tokens=reply.prompt_tokens and reply.prompt_tokens + (earlier.prompt_tokens or 0),
        output_tokens=reply.output_tokens and reply.output_tokens + (earlier.output_tokens or 0),
        seconds=reply.seconds + earlier.seconds,
    )
