"""Whether a failed call is worth another try, and how long the server wants the lab to wait first."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import openai

from cot_core.models.remote.errors import Interrupted, is_out_of_quota

RETRIES = 3
LONGEST_WAIT = 120  # seconds; a limit by the minute is over by then
_FIRST_PAUSE, _A_THIRD_OF_A_MINUTE = 0.25, 21
_STATED = re.compile(r"(?:retry|try again) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)|retryDelay\W+([\d.]+s)", re.IGNORECASE)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|[hms])", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_BY_THE_MINUTE = re.compile(r"per[ _-]?min|/min|\b[RT]PM\b", re.IGNORECASE)


def may_pass(error: Exception) -> bool:
    status = getattr(error, "status_code", 0)
    is_passing = (
        isinstance(error, Interrupted | openai.APIConnectionError) or status in (408, 409, 429) or status >= 500
    )
    return is_passing and not is_out_of_quota(error)


def pause_after(tries: int) -> float:
    return _FIRST_PAUSE * 2**tries


def stated_wait(error: Exception) -> float | None:
    """In seconds, from the headers or, as Gemini and Groq give it, from the body."""
    if not isinstance(error, openai.APIStatusError):
        return None
    headers, body = error.response.headers, f"{error.body} {error.message}"
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    if (found := _STATED.search(body)) and (parts := _DURATION.findall(found[1] or found[2])):
        return sum(float(count) * _SECONDS_IN[unit.lower()] for count, unit in parts)
    return _A_THIRD_OF_A_MINUTE if error.status_code == 429 and _BY_THE_MINUTE.search(body) else None
