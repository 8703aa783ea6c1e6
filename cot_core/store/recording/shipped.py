"""What the packs that come with the lab hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cot_core.chains.inspection import Inspection
from cot_core.methods.registry import all_methods
from cot_core.methods.settings import MethodSettings
from cot_core.models.catalog import LARGER_MODEL, ModelSpec
from cot_core.models.hub import Report
from cot_core.optimize.search import SearchSettings
from cot_core.questions.picture_examples import examples
from cot_core.questions.samples import LOOK_ALIKES, OPENING_SAMPLE, load_sample
from cot_core.runs.engines import engine_variant, in_ways, picture_run
from cot_core.runs.run import Run
from cot_core.runs.spec import DemoSettings, RunSpec, Variant, methods_spec
from cot_core.store.packs import SHIPPED, SUFFIX
from cot_core.store.recording.recorder import Recorder
from cot_core.studies.conducting import STUDIES
from cot_core.studies.study import StudySettings

OPENING_RUN = "look-alikes"
OPENING_METHODS = ("zero-shot", "zero-shot-cot", "retrieval", "random", "auto")
DEFAULT_ASKED = 48
ASKED_OF_EVERY_METHOD = 12
PICTURE_RUN = "pictures"  # and its pack
LESSON_PICTURE = "Magnets, north to north"
_USUAL, _LARGER = ModelSpec(), ModelSpec(LARGER_MODEL)
_SIX_METHODS = ("zero-shot", "zero-shot-cot", "manual-cot", "retrieval", "random", "auto")
_LOOK_ALIKE_DEMOS, _LOOK_ALIKES_ASKED = DemoSettings(k=4), 200
_LOOK_ALIKE_STUDIES = {
    "reasoning": _LOOK_ALIKES_ASKED,
    "similarity": 80,
    "clusters": None,
    "wrong-demos": 120,
    "misleading": 120,
    "faithfulness": 100,
    "choice": 120,
    "streaming": 120,
}


def record_shipped(report: Report, asked: int = DEFAULT_ASKED) -> None:
    for name, fill in PACKS.items():
        fill(Recorder(SHIPPED / f"{name}{SUFFIX}", ModelSpec.open, report), asked)


def _word_problems(recorder: Recorder, asked: int) -> None:
    """Every method and the smaller studies, with the larger model."""
    sample, model, few = load_sample(OPENING_SAMPLE), _LARGER, min(ASKED_OF_EVERY_METHOD, asked)
    opening = methods_spec(sample, model, OPENING_METHODS, asked)
    recorder.add(Run(opening, "Five methods on the word problems", id="recorded"))
    methods = [name for name, method in all_methods().items() if "number" in method.answer_types and not method.is_own]
    methods.remove("two-stage")  # with no picture, it is Zero-Shot-CoT
    methods = [name for name in methods if not all_methods()[name].reads_answers]  # the look-alikes show those
    recorder.add(Run(methods_spec(sample, model, methods, few), "Every method on the word problems", id="every-method"))
    facts = methods_spec(load_sample("open-domain"), model, ["zero-shot", "self-prompting"], few)
    recorder.add(Run(facts, "Self-Prompting on open questions", id="self-prompting"))
    atlas = recorder.atlas(opening)
    for name in ("reasoning", "clusters"):
        usual = STUDIES[name].usual_limit
        recorder.study(name, StudySettings(atlas, model, None, usual and min(usual, asked)))
    recorder.save()


def _look_alikes(recorder: Recorder, _: int) -> None:
    """Enough questions to tell, so its sizes are fixed."""
    sample, demos, opening = load_sample(LOOK_ALIKES), _LOOK_ALIKE_DEMOS, _look_alike_opening()
    run = recorder.add(Run(opening, f"Seven methods on look-alikes, with {_USUAL.title}", id=OPENING_RUN))
    recorder.trace(_first_seen(run), _USUAL)
    larger = methods_spec(sample, _LARGER, _SIX_METHODS, _LOOK_ALIKES_ASKED, demos)
    recorder.add(Run(larger, f"Six methods on look-alikes, with {_LARGER.title}", id="look-alikes-olmo"))
    votes = {
        count: Variant(f"A vote of {count}", "self-consistency", _USUAL, settings=settings, demonstrations=demos)
        for count in (1, 3, 5)
        for settings in [MethodSettings(samples=count, base="zero-shot-cot")]
    }
    voting = replace(opening, variants=[opening.variant("zero-shot-cot"), *votes.values()], limit=100)
    recorder.add(Run(voting, "Self-Consistency by number of samples", id="votes"))
    checks = methods_spec(
        sample, _USUAL, ["zero-shot-cot", "repair", "auto", "checked-auto"], _LOOK_ALIKES_ASKED, demos
    )
    recorder.add(Run(replace(checks, variants=[*checks.variants, votes[3]]), "Checking and repairing", id="checks"))
    pairs = load_sample("last-letters", names=2)
    letters = methods_spec(pairs, _USUAL, ["zero-shot", "few-shot", "manual-cot"], 100, demos)
    recorder.add(Run(letters, "Last Letters: no examples, answers only, and chains", id="last-letters"))
    for name, limit in _LOOK_ALIKE_STUDIES.items():
        recorder.study(name, StudySettings(recorder.atlas(opening), _USUAL, limit=limit))
    recorder.search(look_alike_search())
    recorder.save()


def _look_alike_opening() -> RunSpec:
    methods = (*_SIX_METHODS, "verified-retrieval")
    return methods_spec(load_sample(LOOK_ALIKES), _USUAL, methods, _LOOK_ALIKES_ASKED, _LOOK_ALIKE_DEMOS)


def look_alike_search() -> SearchSettings:
    """Most people have answers and no rationales. The test is the opening run's questions."""
    sample = load_sample(LOOK_ALIKES).without_rationales()
    tested = tuple(sample.questions[at] for at in _look_alike_opening().positions.values())
    return SearchSettings(sample, _USUAL, test=replace(sample, questions=tested))


def _pictures(recorder: Recorder, _: int) -> None:
    drawn = load_sample("drawn")
    spec = RunSpec(drawn, None, in_ways(engine_variant("vlm"), len(drawn.images)))
    recorder.add(Run(spec, "With and without the picture, on drawn pictures", id=PICTURE_RUN))
    twins = [engine_variant(engine) for engine in ("fusion", "text-only")]
    recorder.add_unmapped(replace(picture_run(LESSON_PICTURE, examples()[LESSON_PICTURE], twins), id="magnets"))
    recorder.save()


def _first_seen(run: Run) -> Iterator[Inspection]:
    """The rationales that a new visitor finds: on Auto-CoT's cards, and for the first questions."""
    for row in run.comparison.rows[:3]:
        yield from map(Inspection.of_demo, row.answers["auto"].demos)
        for name in _SIX_METHODS[1:]:
            yield Inspection.of_call(row.answers[name].calls[0], row.question, row.answers[name].answer)


PACKS: dict[str, Callable[[Recorder, int], None]] = {
    LOOK_ALIKES: _look_alikes,
    OPENING_SAMPLE: _word_problems,
    PICTURE_RUN: _pictures,
}
