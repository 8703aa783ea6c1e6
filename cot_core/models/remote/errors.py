"""What a server's error means: for one call, for the run, or for the parameters that are sent."""

import re
from collections.abc import Collection

import openai

ABOUT_THE_PROMPT = (400, 403, 406, 413, 422, 451)  # statuses that the same request would get again
_NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|balance|credit|funds)|exceeded_current_quota|billing_", re.I)
_NOT_TAKEN = re.compile(
    r"unsupported|n[o']t (?:be )?(?:support|permit|allow|accept)|unknown|unrecogni[sz]ed|unexpected|extra[ _]"
    r"|deprecated|only (?:the default|be set to)|only \S+ is",
    re.IGNORECASE,
)
_OUT_OF_RANGE = re.compile(
    r"\b(?:range|between|above|below|greater|less|at (?:most|least)|m(?:ax|in)imum)\b|[<>]", re.I
)
_BUDGET_SPENT = re.compile(r"could not finish the message|output limit was reached", re.IGNORECASE)


class Interrupted(Exception):
    """The stream ended before the reply did."""


def is_out_of_credit(body: object) -> bool:
    return bool(_NO_CREDIT.search(str(body)))


def spent_its_budget(error: Exception) -> bool:
    """OpenAI answers 400, not with a cut-off reply, when a model's hidden thinking takes all the tokens."""
    return isinstance(error, openai.APIError) and bool(_BUDGET_SPENT.search(words_of(error)))


def refused_parameters(error: Exception, sent: Collection[str]) -> set[str]:
    """Those that the model does not take at all. A temperature out of its range is for the user to mend."""
    if isinstance(error, openai.APIStatusError) and "logprobs" in sent and "logprobs" in words_of(error).lower():
        return {"logprobs"}  # OpenAI says so with a 403
    if not isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
        return set()
    words = f"{error.param or ''} {words_of(error)}"
    named = set(re.findall(r"\w+", words.lower()))
    refused = named & {"stop", "stream_options", "logprobs"}  # the reply is the same without these
    if "temperature" in named and _NOT_TAKEN.search(words) and not _OUT_OF_RANGE.search(words):
        refused.add("temperature")
    if "max_completion_tokens" in named and "context" not in named:
        refused.add("max_tokens")
    return refused & set(sent)


def words_of(error: Exception) -> str:
    """The server's own message, without the copy of the request that some add."""
    return _message(getattr(error, "body", None)) or str(error)


def _message(body: object) -> str:
    if isinstance(body, list):
        return "; ".join(map(_message, body))
    if not isinstance(body, dict):
        return str(body or "")
    if "msg" in body:  # FastAPI's
        return f"{'.'.join(map(str, body.get('loc') or ()))}: {body['msg']}"
    return _message(body.get("message") or body.get("detail") or body.get("error"))


def outage(error: Exception, words: str, *, has_key: bool) -> str | None:
    """Why the server can answer nothing, or None if only this call failed. A 403 may be about the prompt alone."""
    status = getattr(error, "status_code", None)
    if status == 401:
        return "refused the API key (401). Check the key." if has_key else "needs an API key (401)."
    if status == 402 or is_out_of_credit(getattr(error, "body", "")):
        return f"says that the account has no credit or quota left: {words}."
    if status == 404:
        return f"answered 404: {words}. Check the model's name, and that the address ends in /v1."
    if isinstance(error, openai.APITimeoutError):
        return "did not answer in time."
    if isinstance(error, openai.APIConnectionError):
        return "cannot be reached. Check the address, and that the server is running."
    return None if status else f"failed: {words}"
