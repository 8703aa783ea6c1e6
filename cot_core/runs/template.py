"""A variant's prompt, to be used without the lab."""

from collections import Counter
from dataclasses import dataclass, replace

from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.models.protocol import Request
from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.runs.spec import Variant
from cot_core.runs.statistics import Rate

QUESTION = "{question}"
_SLOT = "\0question\0"  # no text from a file or a model looks like this
_FIXED_DEMOS = ("auto", "checked-auto", "verified-auto")
_LOCAL_SERVER = "http://localhost:8000/v1"


@dataclass(frozen=True)
class Template:
    """`prompt` and the last of `messages` hold `{question}`. `messages` are None where the model got plain text.

    `notes` say where the score was reached with more than this prompt. It `is_whole` if one such call is all
    that the variant makes for a question.
    """

    variant: str
    model: str
    base_url: str
    score: Rate
    prompt: str
    messages: list[dict[str, str]] | None
    demonstrations: list[dict[str, str]]
    notes: list[str]
    snippet: str
    is_whole: bool

    @property
    def script(self) -> str:
        """The snippet, under the facts that go with it."""
        low, high = self.score.interval
        score = f"{self.score.right} of {self.score.total} right (95% interval {low:.0%} to {high:.0%})"
        facts = [f"{self.variant}, on {self.model}: {score if self.score.total else 'not graded'}.", *self.notes]
        comments = ("".join(filter(str.isprintable, " ".join(fact.split()))) for fact in facts)
        # The first two lines of a script could declare its encoding.
        return '"""A prompt from CoT Lab."""\n\n' + "".join(f"# {comment}\n" for comment in comments) + self.snippet


def best_variant(run: Run) -> str:
    """Among equals, the first."""
    return max(run.comparison.methods, key=lambda name: run.comparison.accuracy(name).value or 0)


@check_arguments
def template_of(run: Run, name: str | None = None) -> Template:
    """Of a variant, by default the one that got the largest share right."""
    variant = run.spec.variant(name or best_variant(run))
    answers = [answer for answer in run.answers_of(variant.name).values() if not answer.error]
    prompts = [replace(answer.calls[0].prompt, question=_SLOT) for answer in answers]
    if not answers or answers[0].calls[0].prompt.question is None:
        raise InputError(f"{variant.name} has no answer with its full prompt stored. Run it again first.")
    if any(prompt.images is not None or prompt.asked for prompt in prompts):
        raise InputError("A prompt with pictures, or one of Multimodal-CoT, cannot be taken away as a script.")
    prompt, uses = Counter(prompts).most_common(1)[0]
    answer = answers[prompts.index(prompt)]
    request = answer.calls[0].request
    if variant.prompt.format == "chat":
        turns = prompt.as_dialogue()
    else:
        turns = prompt.as_one_message() if variant.model.base_url and not request.raw else ()
    most_tokens = max(each.calls[0].request.max_tokens for each in answers)
    request = replace(request, prompt=prompt.text, turns=turns, max_tokens=most_tokens)
    return Template(
        variant.title,
        variant.model.name,
        variant.model.base_url,
        run.comparison.accuracy(variant.name),
        request.transcript.replace(_SLOT, QUESTION),
        [{**turn, "content": turn["content"].replace(_SLOT, QUESTION)} for turn in request.messages] if turns else None,
        [{"question": shown.question, "reply": shown.reply} for shown in prompt.exemplars],
        [*_notes(variant, answer, uses, len(answers)), *_on_cut_off(run, variant)],
        _snippet(variant, request),
        len(answer.calls) == 1 and (variant.method in _FIXED_DEMOS or not variant.draws_on_pool),
    )


def _notes(variant: Variant, answer: Answer, uses: int, total: int) -> list[str]:
    notes = []
    if uses < total:
        notes.append(
            f"This is the prompt of {uses:,} of the {total:,} questions. The others got other demonstrations or "
            "triggers, so the score is not that of this prompt alone."
        )
    if len(answer.calls) > 1:
        notes.append(f"The score took {len(answer.calls)} calls for this question, and this is the first.")
    if variant.method == "program":
        notes.append("The reply is a program. The lab runs it in a sandbox, and this does not run it.")
    if not variant.model.base_url:
        notes.append(f"It ran on the lab's own engine. Serve the model at {_LOCAL_SERVER}, or change the address.")
    return notes


def _on_cut_off(run: Run, variant: Variant) -> list[str]:
    notes = []
    if count := len(run.comparison.cut_off(variant.name)):
        notes.append(f"The token limit cut off {count:,} of its answers, and they do not count as right.")
    for each in run.comparison.differences():
        ahead, behind = (each.a, each.b) if each.value > 0 else (each.b, each.a)
        if each.cut_off_could_explain and ahead == variant.name:
            notes.append(f"Answers that were cut off could explain its lead over {run.spec.variant(behind).title}.")
    return notes


def _snippet(variant: Variant, request: Request) -> str:
    *earlier, last = request.messages
    before, _, after = last["content"].rpartition(_SLOT)
    limits = f"max_tokens={request.max_tokens}, temperature={request.temperature:g}, stop={list(request.stop)!r}"
    if request.turns:
        messages = f'messages=[*{earlier!r}, {{"role": "user", "content": prompt}}]'
        asking = f"reply = client.chat.completions.create(model={variant.model.name!r}, {messages}, {limits})\n"
        asking += "print(reply.choices[0].message.content)\n"
    else:
        asking = f"reply = client.completions.create(model={variant.model.name!r}, prompt=prompt, {limits})\n"
        asking += "print(reply.choices[0].text)\n"
    address = variant.model.base_url or _LOCAL_SERVER
    return (
        "import os, sys\n"
        "from openai import OpenAI\n\n"
        'question = " ".join(sys.argv[1:]) or input("Question: ")\n'
        f"prompt = {before!r} + question + {after!r}\n"
        # The address may come from someone else's file, and the script may be handed on.
        f'key = os.getenv("COT_LAB_BASE_URL", "").rstrip("/") == {address!r} and os.getenv("COT_LAB_API_KEY")\n'
        'os.environ.update(OPENAI_CUSTOM_HEADERS="", OPENAI_ORG_ID="", OPENAI_PROJECT_ID="")  # not for this server\n'
        f'client = OpenAI(base_url={address!r}, api_key=key or "none")\n{asking}'
    )
