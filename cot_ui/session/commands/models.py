"""Choose the language model."""

import time

from cot_core import InputError, ModelError, ModelSpec
from cot_core.models.catalog import DEFAULT_MODEL, MAX_TOKENS
from cot_core.models.greeting import greeting
from cot_core.models.recorded import PREFIX
from cot_core.models.runner import run
from cot_core.models.stored import StoredModel
from cot_ui.session.choices import whole_number
from cot_ui.session.commands.dispatch import Given, command
from cot_ui.session.jobs import Job
from cot_ui.session.session import Session

SECONDS_FOR_A_GREETING = 25.0
_MOST_REMEMBERED = 20


def model_form(session: Session) -> dict[str, str]:
    """What the panel shows: the current model, under whatever has been typed since."""
    model, hosting = session.state.model, session.hosting
    place = "server" if model.base_url else "recording" if model.name.startswith(PREFIX) else "local"
    first = next(iter(hosting.models), "") if hosting.shared else DEFAULT_MODEL
    is_hosts = hosting.shared and model == hosting.host.spec
    own = "" if is_hosts else place
    usual = {
        "model-place": own or "host",
        "model-local": model.name if own == "local" else first,
        "model-url": model.base_url if own == "server" else next(iter(hosting.servers), "") if hosting.shared else "",
        "model-remote": model.name if own == "server" else "",
        "model-benchmark": model.name.removeprefix(PREFIX) if own == "recording" else "multiarith",
        "model-tokens": str(model.max_tokens or 0),
        "model-reuse": "on" if session.state.reuse else "",
    }
    return {name: session.work.fields.get(name, value).strip() for name, value in usual.items()}


@command
def apply_model(session: Session, given: Given) -> None:
    """It takes effect once the model is known to be there. A later Apply overtakes it."""
    form, key = model_form(session), given["key"].strip()
    model = session.hosting.permit(_wish(session, form))
    key = key or session.keys.get(model.base_url, "")
    is_hosts = form["model-place"] == "host"

    def work(job: Job) -> str:
        job.report(f"Checking {model.title}")
        if not model.base_url:
            model.open().fingerprint()
        elif not is_hosts:
            hosts_key = "" if session.hosting.shared else session.hosting.key_for(model)
            _greet(model.open(key or hosts_key, cache=False), model.base_url, job)
        with session.changing():
            job.check()
            session.keys.update({model.base_url: key} if key and model.base_url and not is_hosts else {})
            models = (*(other for other in session.state.models if other != model), model)
            session.set_state(models=models[-_MOST_REMEMBERED:], reuse=bool(form["model-reuse"]))
        return f"New answers now come from {model.title}. Earlier answers still name the model that wrote them."

    session.jobs.start("model", work)


def _wish(session: Session, form: dict[str, str]) -> ModelSpec:
    place = form["model-place"]
    tokens = (
        None if session.hosting.shared else whole_number(form["model-tokens"] or 0, "The most tokens", 0, MAX_TOKENS)
    )
    if place == "server":
        if not form["model-url"]:
            raise InputError("Give the server's address, such as http://localhost:11434/v1 for Ollama.")
        return ModelSpec(form["model-remote"], form["model-url"], tokens or None)
    if place == "local":
        return ModelSpec(form["model-local"] or DEFAULT_MODEL, "", tokens or None)
    return ModelSpec(f"{PREFIX}{form['model-benchmark']}") if place == "recording" else session.hosting.host.spec


def _greet(model: StoredModel, address: str, job: Job) -> None:
    deadline = time.monotonic() + SECONDS_FOR_A_GREETING
    for progress in run([greeting(model)], model, job.stop):
        if progress.results or any(text for _, text in progress.writing.values()):
            continue
        job.report(progress.status or "Waiting for the server")
        if time.monotonic() > deadline:
            raise ModelError(
                f"The server at {address} did not answer within {SECONDS_FOR_A_GREETING:.0f} s. "
                "If it is still loading the model, apply again."
            )
