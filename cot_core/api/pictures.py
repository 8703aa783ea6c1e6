"""Ask about one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image as Pixels

from cot_core.api.runs import finish
from cot_core.arguments import check_arguments
from cot_core.chains.probing import Probe
from cot_core.errors import InputError, ModelError
from cot_core.models import runner
from cot_core.models.catalog import ModelSpec
from cot_core.models.fusion.model import FUSION_PREFIX
from cot_core.models.hub import Report
from cot_core.models.protocol import Model, sight_of
from cot_core.prompts.chain import Chain
from cot_core.prompts.pictures import Gallery
from cot_core.prompts.prompter import Prompter
from cot_core.prompts.stages import first_stage
from cot_core.questions.images import read_image
from cot_core.questions.picture_examples import picture_question
from cot_core.runs.engines import engine_at_work, engine_variant, picture_run, usual_engine
from cot_core.runs.execution import execute
from cot_core.runs.scienceqa_scores import probabilities_of


@dataclass(frozen=True)
class ImageAnswer:
    """`answer` is an option's letter or, with no options, text. `warning` says why it should not be trusted."""

    rationale: str
    answer: str | None
    probabilities: tuple[float, ...]
    engine: str
    model: str
    warning: str = ""


@check_arguments
def see(
    image: str | Path | Pixels,
    question: str,
    choices: Sequence[str] = (),
    *,
    context: str = "",
    engine: str | None = None,
    rationale: str | None = None,
    weights: str | Path | None = None,
    model: Model | None = None,
    report: Report = lambda _: None,
    cache: bool = True,
) -> ImageAnswer:
    """Write a rationale about the image, unless one is given, and infer the answer from it.

    The usual engine is `vlm`, and `fusion` if `weights` are given. `model` is the vision model of `vlm`, or the
    language model of `caption`.
    """
    if engine:
        engine_variant(engine)  # a wrong name is refused before the picture is read
    asked = picture_question([read_image(image)], question, choices, context)
    engine = engine or usual_engine(weights, has_options=bool(asked.choices))
    own = model if model and (engine == "caption" or (engine == "vlm" and sight_of(model))) else None
    variant = engine_variant(engine, ModelSpec(own.name) if own else None, str(weights) if weights else None)
    if engine in ("fusion", "text-only") and not asked.choices:
        raise InputError(f"The {engine} engine only chooses among options. Give some, or use the vlm engine.")
    chosen = own or variant.model.open(cache=cache)
    if rationale is None:
        reports = execute(
            picture_run("", asked, [variant]), lambda spec: chosen if spec == variant.model else spec.open(cache=cache)
        )
        (answer,) = finish(reports, report, strict=True).comparison.answers(variant.name)
        chain, rationale, probabilities = answer.solution.chain, answer.rationale, probabilities_of(answer)
    else:
        prompter = Prompter(chosen, variant.prompt, Gallery.of(asked))
        first = prompter.zero_shot_prompt(asked) if engine == "caption" else first_stage(asked, chosen)
        chain = _whole(Probe(prompter, asked, first).answer_from(rationale), report)
        probabilities = chain.calls[-1].reply.chances
    details, name = chain.calls[0].reply.fusion, chosen.name.removeprefix(FUSION_PREFIX)
    warning = details.warning if details else ""
    return ImageAnswer(rationale, chain.answer, probabilities, engine_at_work(engine, chosen), name, warning)


def _whole(recipe: runner.Recipe[Chain], report: Report) -> Chain:
    for progress in runner.run([recipe]):
        report(progress.status or "Inferring the answer")
    if error := progress.results[0].error:
        raise ModelError(error)
    return progress.results[0]
