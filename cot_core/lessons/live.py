"""A lesson's run, to be asked again."""

from dataclasses import replace

from cot_core.demos.auto_cot import Selection
from cot_core.lessons.lesson import Lesson
from cot_core.models.catalog import ModelSpec
from cot_core.runs.spec import RunSpec, Variant

LIVE_QUESTIONS = 24  # minutes on a CPU
_LIVE_POOL = 3 * LIVE_QUESTIONS


def live_spec(lesson: Lesson, model: ModelSpec) -> RunSpec:
    """Every arm on that model, which also writes the demonstrations.

    Arms that compare models keep their own, and so do the arms of a run on pictures.
    """
    assert lesson.material.run
    spec = lesson.material.run.spec
    spec = replace(
        spec, variants=[spec.variant(name) for name in lesson.arms], limit=min(len(spec.asked), LIVE_QUESTIONS)
    )
    return (
        spec
        if len(spec.models) > 1 or spec.questions.has_images
        else replace(spec, variants=[_on(model, variant) for variant in spec.variants])
    )


def _on(model: ModelSpec, variant: Variant) -> Variant:
    """A demonstration that a person chose or changed is part of the lesson, and stays."""
    demos = variant.demonstrations
    selections = demos.selections and tuple(
        each if each.overruled or (each.demo and each.demo.source != "generated") else Selection(each.cluster, None)
        for each in demos.selections
    )
    author = None if isinstance(demos.author, ModelSpec) else demos.author
    settings = replace(variant.settings, pool_questions=min(variant.settings.pool_questions, _LIVE_POOL))
    return replace(
        variant, model=model, settings=settings, demonstrations=replace(demos, author=author, selections=selections)
    )
