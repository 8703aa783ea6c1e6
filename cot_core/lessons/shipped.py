"""The lessons that come with the lab: the words of assets/lessons.toml, with the figures of the shipped packs."""

import tomllib
from collections.abc import Mapping
from functools import cache
from statistics import fmean
from typing import Any

from cot_core import paths
from cot_core.lessons.evidence import Sample, arms_of, samples_of
from cot_core.lessons.lesson import Lesson, Material
from cot_core.lessons.readings import changed_share, reading_of
from cot_core.store.packs import shipped_packs
from cot_core.studies.conducting import finding_of


@cache
def definitions() -> dict[str, Any]:
    return tomllib.loads((paths.ASSETS / "lessons.toml").read_text("utf-8"))


@cache
def shipped_lessons() -> dict[str, Lesson]:
    return {entry["name"]: _lesson(entry) for entry in definitions()["lesson"]}


@cache
def first_example() -> tuple[Sample, ...]:
    """One question, answered without steps and with them."""
    entry = definitions()["welcome"]
    return samples_of(arms_of(material_of(entry), entry["arms"]), entry["example"])


def material_of(entry: Mapping[str, Any]) -> Material:
    pack = shipped_packs()[entry["pack"]]
    if "study" in entry:
        runs = tuple(run for run in pack.runs if run.study and run.study.name == entry["study"])
        return Material(study=runs, workspace=pack.workspace_of(runs[0]))
    run = next(run for run in pack.runs if run.id == entry["run"])
    return Material(run, workspace=pack.workspace_of(run))


def facts_of(entry: Mapping[str, Any], material: Material) -> dict[str, float | str]:
    """The figures that its text may name."""
    evidence = reading_of(entry["name"])(material, entry.get("arms", {}), entry.get("example", ""))
    return {**_from_other_runs(), **evidence.facts}


def _lesson(entry: Mapping[str, Any]) -> Lesson:
    material = material_of(entry)
    facts = facts_of(entry, material)
    title, introduction, question, explanation = (
        entry[part].format(**facts) for part in ("title", "introduction", "question", "explanation")
    )
    options, shown = tuple(entry["options"]), (entry.get("arms", {}), entry.get("example", ""))
    return Lesson(
        entry["name"],
        title,
        introduction,
        question,
        options,
        options.index(entry["answer"]),
        explanation,
        material,
        *shown,
        keys=tuple(entry.get("keys", ())),
    )


@cache
def _from_other_runs() -> dict[str, float]:
    """What the explanations set beside their own results."""
    follower, wrong = (
        material_of({"pack": "look-alikes", **source}) for source in ({"run": "look-alikes"}, {"study": "wrong-demos"})
    )
    assert follower.run and wrong.study
    finding = finding_of(wrong.study)
    answers = follower.run.comparison.answers
    diverse, own = (point for point in finding.charts[0].points if point.x == "50%")
    changes = (changed_share(answers(name), answers("zero-shot-cot")) for name in ("manual-cot", "retrieval", "auto"))
    return {
        "small_model_changed": fmean(changes),
        "half_wrong_diverse": diverse.value or 0,
        "half_wrong_own": own.value or 0,
        "half_wrong_p": finding.differences[0].p,
    }
