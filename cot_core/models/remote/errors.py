"""What a server's error means: for one call, for the run, or for the parameters that are sent."""

import re
from collections.abc import Collection

import openai

ABOUT_THE_PROMPT = (400, 403, 406, 413, 422, 451)  # statuses that the same request would get again
_NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|balance|credit|funds)|exceeded_current_quota|billing_", re.I)
_DAILY_QUOTA = re.compile(r"quotaId\W+\w*PerDay")  # Gemini's, which still says to retry in some seconds
# Anthropic, Gemini and xAI say these with a 400. Only a message's opening counts, since it may go on to quote a prompt.
_NO_CREDIT_IN_WORDS = re.compile(
    r"[\w ]{0,30}(?:balance is too low|reached your [\w ]*usage limit|(?:out of|not enough|no) (?:credit|funds))", re.I
)
_BAD_KEY = re.compile(
    r"[\w ]{0,30}(?:api[ _-]?key (?:is |was )?(?:not valid|invalid|expired|not found|reported as leaked)"
    r"|(?:invalid|incorrect|expired|missing|valid) (?:x-)?api[ _-]?key)",
    re.IGNORECASE,
)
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


class NoText(Interrupted):
    """The reply was whole, and empty."""


def is_out_of_quota(error: Exception) -> bool:
    """No credit is left, or a day's calls are used up."""
    body, status = str(getattr(error, "body", "")), getattr(error, "status_code", None)
    return bool(
        status == 402
        or _NO_CREDIT.search(body)
        or _NO_CREDIT_IN_WORDS.match(words_of(error))
        or (status == 429 and _DAILY_QUOTA.search(body))
    )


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
    if status == 401 or (status in (400, 403) and _BAD_KEY.match(words)):
        return f"refused the API key ({status}). Check the key." if has_key else f"needs an API key ({status})."
    if is_out_of_quota(error):
        return f"says that the account has no credit or quota left: {words}."
    if status == 404:
        return f"answered 404: {words}. Check the model's name, and that the address ends in /v1."
    if isinstance(error, openai.APITimeoutError):
        return "did not answer in time."
    if isinstance(error, openai.APIConnectionError):
        return "cannot be reached. Check the address, and that the server is running."
    return None if status else f"failed: {words}"
