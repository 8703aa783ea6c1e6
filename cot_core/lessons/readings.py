"""Compute a lesson's sentence, chart and right option from its run or study.

The shipped lessons have a reading each, whose options are in the order of assets/lessons.toml.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from weakref import WeakKeyDictionary

from cot_core.answers.grading import is_right
from cot_core.chains.inspection import Inspection
from cot_core.chains.steps import Checked
from cot_core.lessons.evidence import (
    Arms,
    Bar,
    Evidence,
    Sample,
    all_answers,
    arms_of,
    bars_of,
    rate_of,
    samples_of,
    share,
    tested,
)
from cot_core.lessons.lesson import Lesson, Material
from cot_core.methods.views import Verification, Votes
from cot_core.questions.question import LETTERS
from cot_core.runs.results import Answer
from cot_core.runs.slips import repeated_slip
from cot_core.runs.statistics import LEVEL, Difference
from cot_core.studies.conducting import finding_of
from cot_core.studies.findings import Finding, NoResult

Reading = Callable[[Material, Mapping[str, str], str], Evidence]  # also given the arms' labels, and the example's id
_RIGHT, _FEW = "Share of the questions that it gets right", 12
_recorded: WeakKeyDictionary[Lesson, Evidence] = WeakKeyDictionary()


def recorded_evidence(lesson: Lesson) -> Evidence:
    if lesson not in _recorded:
        _recorded[lesson] = reading_of(lesson.name)(lesson.material, lesson.arms, lesson.example)
    return _recorded[lesson]


def live_evidence(lesson: Lesson, material: Material) -> Evidence:
    return reading_of(lesson.name)(material, lesson.arms, "")


def reading_of(name: str) -> Reading:
    return _SHIPPED.get(name, _plain)


def _plain(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    """For any run."""
    arms = arms_of(material, labels)
    if material.run and material.run.kind == "picture":  # one question makes no chart
        return Evidence(material, "", samples=samples_of(arms, example), answers=all_answers(arms))
    bars = tuple(bar for bar in bars_of(arms) if bar.rate.total)
    scores = "; ".join(f"{bar.label} gets {bar.rate.right:,} of {bar.rate.total:,} right" for bar in bars)
    sentence = f"{scores}." if bars else "These questions have no known answers, so nothing is marked."
    return Evidence(material, sentence, _RIGHT, bars, samples_of(arms, example), all_answers(arms))


def _steps(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, (direct, stepwise) = _plain(material, labels, example), arms_of(material, labels).values()
    before, after = (share(bar.rate) for bar in evidence.bars)
    return replace(
        evidence,
        sentence=f"The model gets {before:.0%} right at once, and {after:.0%} with steps.",
        option={0: 0, 1: 2 if after > 2 * before else 1, -1: None, None: None}[_order(*tested((stepwise, direct)))],
        facts={"questions": len(direct)},
    )


def _written(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, (bare, worked) = _plain(material, labels, example), arms_of(material, labels).values()
    before, after = (share(bar.rate) for bar in evidence.bars)
    samples = tuple(replace(sample, demo=0) for sample in evidence.samples)
    return replace(
        evidence,
        sentence=f"The model gets {before:.0%} right after examples with only answers, "
        f"and {after:.0%} after examples with steps.",
        samples=samples,
        exhibits=tuple((f"An example with {label.lower()}", text) for label, text in _demos_shown(samples)),
        option={-1: 0, 0: 1, 1: 2, None: None}[_order(*tested((worked, bare)))],
        facts={"questions": len(bare), "examples": len(bare[0].demos), "bare": before, "worked": after},
    )


def _similarity(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    finding = _finding(material)
    similar_right, similar, random_right, random = ([c.answer for c in each.cases] for each in finding.charts[0].points)
    less_harm, similar_loss, random_loss, _ = map(_order, finding.differences)
    groups = {"Look-alikes as examples": (similar_right, similar), "Random examples": (random_right, random)}
    bars = [bar for group, (a, b) in groups.items() for bar in bars_of({"All right": a, "All wrong": b}, group)]
    shares, mistakes = [share(bar.rate) for bar in bars], [answer for answer in similar if not answer.correct]
    arms = {"After wrong look-alikes": similar, "After wrong random examples": random}
    samples = tuple(map(_with_its_slip, samples_of(arms, example)))
    return Evidence(
        material,
        f"The model gets {shares[0]:.0%} right after right look-alikes, and {shares[1]:.0%} after wrong ones. "
        f"It gets {shares[2]:.0%} after right random examples, and {shares[3]:.0%} after wrong ones.",
        _RIGHT,
        tuple(bars),
        samples,
        tuple(finding.answers),
        _demos_shown(samples[:1], "One of its wrong look-alikes"),
        2 if similar_loss == random_loss == 0 else {1: 0, -1: 1, 0: None, None: None}[less_harm],
        {
            "questions": len(similar),
            "examples": max(len(answer.demos) for answer in similar),
            "mistakes": len(mistakes),
            "copied": sum(bool(_with_its_slip(Sample("", answer)).remark) for answer in mistakes),
            "right_gain": shares[0] - shares[2],
            "random_loss": shares[2] - shares[3],
        },
    )


def _diversity(material: Material, _: Mapping[str, str], example: str) -> Evidence:
    assert material.workspace
    atlas, mapped = material.workspace.atlas, _finding(material).mapped or {}
    names = [f"Cluster {number} ({name})" for number, name in enumerate(atlas.names, 1)]
    groups = {
        name: answers
        for name, cluster in zip(names, atlas.clusters, strict=True)
        if (answers := [mapped[at] for at in cluster.members if at in mapped])
    }
    bars = tuple(Bar(name, rate_of(not answer.correct for answer in answers)) for name, answers in groups.items())
    worst, shares = max(bars, key=lambda bar: share(bar.rate)), [share(bar.rate) for bar in bars]
    rest = rate_of(not answer.correct for name, answers in groups.items() if name != worst.label for answer in answers)
    gathers = worst.rate.interval[0] > rest.interval[1]
    wrong = [answer for answer in groups[worst.label] if not answer.correct] or groups[worst.label]
    return Evidence(
        material,
        f"The model gets {max(shares):.0%} of the worst cluster wrong, and {min(shares):.0%} of the best.",
        "Share of the cluster's questions that it gets wrong",
        bars,
        samples_of({"From the worst cluster": wrong}, example),
        tuple(mapped.values()),
        tuple(
            (f"Typical of {name[0].lower()}{name[1:]}", answers[0].question.words) for name, answers in groups.items()
        ),
        (1 if rest.right else 2) if gathers else 0 if max(shares) - min(shares) <= LEVEL else None,
        {"questions": len(mapped), "clusters": len(bars), "worst": max(shares), "mixed": fmean(shares)},
        is_posed=False,
    )


def _examples(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, arms = _plain(material, labels, example), arms_of(material, labels)
    none, *others = arms.values()
    alone, *shares = (share(bar.rate) for bar in evidence.bars)
    orders = set(map(_order, tested(*((answers, none) for answers in others))))
    return replace(
        evidence,
        sentence=f"The model gets {alone:.0%} right with no examples, and from {min(shares):.0%} to "
        f"{max(shares):.0%} with them.",
        samples=samples_of(dict(list(arms.items())[:2]), example),
        option=1 if orders == {0} else None if {1, -1} <= orders else 0 if 1 in orders else 2 if -1 in orders else None,
        facts={"questions": len(none), "changed": fmean(changed_share(answers, none) for answers in others)},
    )


def _voting(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, arms = _plain(material, labels, example), arms_of(material, labels)
    (first, single), *_, (last, voted) = arms.items()
    direction = tested((voted, single))[0].direction
    agreed = [isinstance(view := answer.solution.view, Votes) and len(view.tally) == 1 for answer in voted]
    united = rate_of(answer.correct for answer, is_agreed in zip(voted, agreed, strict=True) if is_agreed)
    split = rate_of(answer.correct for answer, is_agreed in zip(voted, agreed, strict=True) if not is_agreed)
    chance = "That difference is too large to be chance" if direction else "That difference could be chance"
    return replace(
        evidence,
        sentence=f"One chain gets {share(evidence.bars[0].rate):.0%} right, and a vote of five gets "
        f"{share(evidence.bars[-1].rate):.0%}. {chance}.",
        samples=samples_of({first: single, last: voted}, example),
        option=1 - direction,
        facts={
            **_exchanged(voted, single),
            "questions": len(single),
            "united": united.total,
            "united_right": share(united),
            "split_right": share(split),
        },
    )


def _vision(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, ((blind,), (seeing,)) = _plain(material, labels, example), arms_of(material, labels).values()
    assert material.run
    variants = map(material.run.spec.variant, labels)
    options = dict(zip(LETTERS, seeing.question.choices, strict=False))
    seen, guessed, right = (
        options.get(each or "", "nothing") for each in (seeing.answer, blind.answer, blind.question.gold)
    )
    return replace(
        evidence,
        sentence=f"With the picture the model answers “{seen}”, and without it “{guessed}”. "
        f"The correct answer is “{right}”.",
        exhibits=(
            ("The question", blind.question.text),
            ("Rationale A", blind.rationale),
            ("Rationale B", seeing.rationale),
        ),
        option=next(at for at, variant in enumerate(variants) if variant.prompt.pictures == "none"),
        facts={
            "seen": seen,
            "guessed": guessed,
            "right": right,
            "both_name_poles": all(re.search("north|south", each.rationale) for each in (blind, seeing)),
        },
        is_posed=False,
    )


def _chance(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    arms = arms_of(material, labels)
    few: Arms = {label: answers[:_FEW] for label, answers in arms.items()}
    (plain, written), (plain_few, written_few) = arms.values(), few.values()
    bars = (*bars_of(few, f"The first {len(plain_few)} questions"), *bars_of(arms, f"All {len(plain):,} questions"))
    counts = [bar.rate.right for bar in bars]
    early = {f"early_{name}": count for name, count in _exchanged(written_few, plain_few).items()}
    return Evidence(
        material,
        f"Of the first {len(plain_few)} questions, the model gets {counts[1]} right with examples and {counts[0]} "
        f"without. Of all {len(plain):,}, it gets {counts[3]} and {counts[2]}.",
        _RIGHT,
        bars,
        samples_of(arms, example),
        all_answers(arms),
        option=1 - tested((written, plain))[0].direction,
        facts={
            **early,
            **_exchanged(written, plain),
            "few": len(plain_few),
            "questions": len(plain),
            "early_plain": counts[0],
            "early_written": counts[1],
            "early_p": tested((written_few, plain_few))[0].p,
        },
    )


def _wrong_step(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    ((label, answers),) = arms_of(material, labels).items()
    wrong = [answer for answer in answers if not answer.correct]
    caught = [answer for answer in wrong if _checked(answer).first_wrong is not None]
    missed = rate_of(answer not in caught for answer in wrong)
    samples = samples_of({label: caught or wrong or answers}, example)
    checked = _checked(samples[0].answer)
    at, sentence = checked.first_wrong, "No wrong answer has a wrong calculation."
    if at is not None and (slip := checked.steps[at].slip):
        sentence = f"Step {checked.number_of(at)} gives {slip.stated}, and should give {slip.value}."
    return Evidence(
        material,
        sentence,
        f"Share of the model's {len(wrong)} wrong answers",
        (Bar("With a wrong calculation", rate_of(answer in caught for answer in wrong)), Bar("With none", missed)),
        samples,
        tuple(answers),
        tuple((f"Step {checked.number_of(at)}", step.text) for at, step in enumerate(checked.steps)),
        at if samples[0].answer.question.id == example else None,  # the options are the steps of that one chain
        {"mistakes": len(wrong), "caught": len(caught), "missed": missed.right},
    )


def changed_share(first: Sequence[Answer], second: Sequence[Answer]) -> float:
    """Of the questions, that just one of the two gets right."""
    return sum(_exchanged(first, second).values()) / max(1, len(first))


def _exchanged(first: Sequence[Answer], second: Sequence[Answer]) -> dict[str, int]:
    theirs = {answer.question.id: bool(answer.correct) for answer in second}
    pairs = [(bool(answer.correct), theirs.get(answer.question.id)) for answer in first]
    return {"won": pairs.count((True, False)), "lost": pairs.count((False, True))}


def _order(found: Difference) -> int | None:
    """1 if the first is clearly better, -1 if the second is, 0 if they are about equal, and None if it is unclear."""
    return found.direction or (0 if found.margin <= LEVEL else None)


def _finding(material: Material) -> Finding:
    assert material.study
    if not (finding := finding_of(material.study)).charts:
        raise NoResult(finding.sentence)
    return finding


def _with_its_slip(sample: Sample) -> Sample:
    slips = (repeated_slip(sample.answer, at) for at in range(len(sample.answer.demos)) if not sample.answer.correct)
    if not (slip := next(filter(None, slips), None)):
        return sample
    return replace(sample, demo=slip.demo, remark=f"It copies the example: {slip.there} became {slip.here}.")


def _verified(material: Material, labels: Mapping[str, str], example: str) -> Evidence:
    evidence, (unchecked, *_, verified) = _plain(material, labels, example), arms_of(material, labels).values()
    assert material.run
    pool, view = material.run.spec.demo_pool.questions, verified[0].solution.view
    if not isinstance(view, Verification):
        raise NoResult("The run has no verified demonstrations.")
    shown = [(demo, pool[demo.position]) for answer in unchecked for demo in answer.demos if demo.position is not None]
    shares = [share(bar.rate) for bar in evidence.bars]
    return replace(
        evidence,
        sentence=f"The model gets {shares[-1]:.0%} right after verified examples, "
        f"and {shares[0]:.0%} after unchecked ones.",
        option={1: 0, 0: 1, -1: 2, None: None}[_order(*tested((verified, unchecked)))],
        facts={
            "questions": len(verified),
            "pool": view.tried,
            "at_first": len(view.rounds[0]),
            "in_the_end": len(view.demos),
            "wrong_examples": fmean(not is_right(demo.answer, known) for demo, known in shown),
            "spread": max(shares[:-1]) - min(shares[:-1]),
        },
    )


def _demos_shown(samples: Sequence[Sample], label: str = "") -> tuple[tuple[str, str], ...]:
    shown = ((sample.label, sample.exemplar) for sample in samples)
    return tuple((label or own, f"{each.question}\n{each.reply}") for own, each in shown if each)


def _checked(answer: Answer) -> Checked:
    return Inspection.of_call(answer.calls[0], answer.question, answer.answer).trace.checked


_SHIPPED: dict[str, Reading] = {
    "steps": _steps,
    "written": _written,
    "similarity": _similarity,
    "diversity": _diversity,
    "examples": _examples,
    "voting": _voting,
    "vision": _vision,
    "chance": _chance,
    "wrong-step": _wrong_step,
    "verified": _verified,
}
