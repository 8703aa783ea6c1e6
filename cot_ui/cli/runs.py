"""The commands that make, extend and show runs."""

import os
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import cot_core
from cot_core import DemoSettings, InputError, Marking, ModelSpec, RunSpec
from cot_core.api import runs as api
from cot_core.api.studies import check_ending
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import encoder_for
from cot_core.models.address import clean_url
from cot_core.runs.dry_run import count_calls
from cot_core.runs.execution import OpenModel
from cot_core.runs.run import Run, side_by_side
from cot_core.store.database import open_database
from cot_core.store.packs import all_packs
from cot_core.store.runs import RunStore
from cot_ui.cli import documents
from cot_ui.cli.choices import marking_of, method_settings, model_of, rules_of, settings_of, spec_of, with_judge
from cot_ui.cli.reading import open_questions
from cot_ui.cli.terminal import Result, Terminal


def compare(arguments: Namespace, terminal: Terminal) -> Result:
    """Answer questions by several methods, and compare them."""
    if arguments.to:
        check_ending(arguments.to)
    if arguments.pool and arguments.test_size is not None:
        raise InputError("Give either --pool or --test-size, which splits a pool off the questions.")
    questions, pool = open_questions(arguments, terminal), None
    if arguments.pool:
        pool = open_questions(Namespace(**{**vars(arguments), "file": arguments.pool}), terminal)
    elif arguments.test_size is not None:
        pool, questions = cot_core.split_questions(questions, arguments.test_size, arguments.seed)
    model = model_of(arguments, questions, pool)
    encoder = encoder_for(arguments.encoder, questions.questions, (pool or questions).questions)
    clusterer = Clusterer(encoder, report=terminal.progress)
    demos = DemoSettings(arguments.k, arguments.seed, rules=rules_of(arguments, pool or questions, model))
    if arguments.demos:
        atlas = clusterer.atlas(pool or questions, arguments.k, arguments.seed)
        demos = replace(demos, selections=api.placed(arguments.demos, atlas))
    variants = api.variants_of(
        arguments.methods, spec_of(arguments, questions, pool), method_settings(arguments), demos
    )
    spec = RunSpec(questions, pool, variants, arguments.limit, arguments.shuffle, arguments.seed, encoder)
    begun = new_run(replace(spec, marking=marking_of(arguments, Marking())), questions.name, arguments)
    made = api.carry_on(
        begun, with_judge(model, begun.spec.marking, arguments), terminal.progress, clusterer, strict=True
    )
    return _shown(made, terminal, arguments)


def run(arguments: Namespace, terminal: Terminal) -> Result:
    """Run the variants of a spec file side by side, or continue a stored run."""
    if not (arguments.spec or arguments.resume):
        raise InputError("Give a spec file, or --resume and a run's id.")
    if arguments.to:
        check_ending(arguments.to)
    spec = spec_in(arguments.spec, arguments, terminal) if arguments.spec else None
    if arguments.resume:
        begun = cot_core.open_run(arguments.resume).extended(arguments.limit, spec.variants if spec else ())
    else:
        assert spec
        begun = new_run(spec, arguments.name or arguments.spec.stem, arguments)
    begun = begun.marked_by(marking_of(arguments, begun.spec.marking))
    open_model = api.opener(
        keys_for(begun.spec.models, arguments, terminal, begun.own_server), settings_of(arguments).reuse
    )
    if arguments.dry_run:
        total, new = count_calls(begun, open_model, Clusterer(begun.spec.encoder, report=terminal.progress))
        return Result({"calls": total, "new_calls": new}, f"At least {total:,} model calls, {new:,} of them new.")
    begun = RunStore().own_copy(begun)
    if arguments.resume and arguments.name:
        open_database().check_writable()
        RunStore().rename(begun.id, arguments.name)
    return carried_out(begun, open_model, terminal, arguments)


def new_run(spec: RunSpec, name: str, arguments: Namespace) -> Run:
    return Run(spec, name, own_server=own_server(arguments))


def own_server(arguments: Namespace) -> str:
    host = settings_of(arguments)
    return host.base_url if host.api_key else ""


def carried_out(begun: Run, open_model: OpenModel, terminal: Terminal, arguments: Namespace | None = None) -> Result:
    def announce() -> None:
        if open_database().problem:
            terminal.say("This run is not stored. After a stop, run the same command to continue from the cache.")
        else:
            terminal.say(f"Run {begun.id}. If it is interrupted, `cot-lab run --resume {begun.id}` continues it.")

    made = api.carry_on(begun, open_model, terminal.progress, on_start=announce)
    return replace(_shown(made, terminal, arguments), status=0 if made.counts[0] else 2)


def runs(arguments: Namespace, terminal: Terminal) -> Result:
    """List the stored runs, or show, rename, compare, export or delete one."""
    store = RunStore()
    if not arguments.id:
        if arguments.delete or any(
            getattr(arguments, flag) is not None for flag in ("rename", "against", "template", "to", "save_prompt")
        ):
            raise InputError("Give the run's id. `cot-lab runs` lists them.")
        return _listed(store)
    if arguments.delete and arguments.against:
        raise InputError("--delete takes one run. Leave out --against.")
    if arguments.delete or arguments.rename is not None:
        open_database().check_writable()
    if arguments.delete:
        store.delete(arguments.id)
        return Result({"deleted": arguments.id}, f"Deleted the run {arguments.id}.")
    if arguments.rename is not None:
        store.rename(arguments.id, arguments.rename)
    found = cot_core.open_run(arguments.id)
    if arguments.against:
        if arguments.template is not None or arguments.save_prompt:
            raise InputError("A prompt comes from one run. Leave out --against.")
        found = side_by_side(found, cot_core.open_run(arguments.against))
    if arguments.template is not None:
        template = cot_core.template_of(found, arguments.template)
        score = {"accuracy": template.score.value, "n": template.score.total, "interval": template.score.interval}
        return Result(asdict(template) | {"score": score}, template.script.rstrip())
    if arguments.save_prompt:
        cot_core.save_prompt(found, arguments.save_prompt, arguments.variant)
        return Result({"file": str(arguments.save_prompt)}, f"Wrote {arguments.save_prompt}")
    if arguments.to:
        cot_core.export(found, arguments.to, rows=arguments.rows)
        return Result({"file": str(arguments.to)}, f"Wrote {arguments.to}")
    shown = documents.of_run(found)
    if not found.study:
        return shown
    own = (run for runs in store.studies(found.study.name) for run in runs if run.study_id == found.study.id)
    packed = [run for pack in all_packs() for run in pack.runs if run.study and run.study.id == found.study.id]
    finding = documents.of_study(packed or [store.open(run.id) for run in own])
    return Result({**shown.document, "finding": finding.document}, f"{shown.text}\n\n{finding.text}")


def _listed(store: RunStore) -> Result:
    summaries = store.checked_summaries()
    listed = [{**asdict(summary), "state": summary.state} for summary in summaries]
    lines = [
        f"{run.id}  {datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}  {run.state:10}"
        f"{run.questions:6,} × {run.variants:<3}{run.name[:60]}"
        for run in summaries
    ]
    return Result({"runs": listed}, "\n".join(lines) or "There are no runs yet.")


def spec_in(file: Path, arguments: Namespace, terminal: Terminal) -> RunSpec:
    host = settings_of(arguments)
    spec = cot_core.read_spec(file, host.spec if host.name else None, host.base_url)
    for warning in dict.fromkeys((*spec.questions.warnings, *spec.demo_pool.warnings)):
        terminal.warn(warning)
    return spec if arguments.limit is None else replace(spec, limit=arguments.limit)


def keys_for(
    models: Sequence[ModelSpec], arguments: Namespace, terminal: Terminal, own_server: str = ""
) -> dict[str, str]:
    """COT_LAB_API_KEY is for an address that the user gave. A spec may be someone else's, so its own do not count."""
    keys, servers = {}, {model.base_url for model in models} - {""}
    if key := os.environ.get("COT_LAB_API_KEY"):
        if own := settings_of(arguments).base_url or own_server:
            keys[own] = key
        elif servers and not arguments.key:
            terminal.warn(
                f"COT_LAB_API_KEY is not sent to {' or '.join(sorted(servers))}. "
                "If it is that server's key, give the address with --base-url or COT_LAB_BASE_URL."
            )
    for given in arguments.key:
        url, _, variable = given.rpartition("=")
        if not (url and os.environ.get(variable)):
            raise InputError("--key takes URL=VARIABLE, where the variable is set to that server's key.")
        keys[clean_url(url)] = os.environ[variable]
    return keys


def _shown(made: Run, terminal: Terminal, arguments: Namespace | None) -> Result:
    if arguments and arguments.to:
        cot_core.export(made, arguments.to, rows=arguments.rows)
    is_stored = not open_database().problem
    again = f"`cot-lab run --resume {made.id}`" if is_stored else "The same command"
    terminal.warn_of_failures(made.comparison.failures(), f"{again} tries them again.")
    if made.spec.is_split:
        terminal.warn(
            f"Only a random half, {len(made.spec.asked):,} questions, was asked. A method reads the pool's answers, "
            "and the other half is its pool. --pool or --test-size chooses another split."
        )
    for variant in made.spec.variants:
        counts = [len(answer.demos) for answer in made.answers_of(variant.name).values() if not answer.error]
        k, fixed = variant.demonstrations.k, variant.demonstrations.selections
        if variant.method == "auto" and fixed is None and min(counts, default=k) < k:
            terminal.warn(
                f"{variant.title} had as few as {min(counts)} of {k} demonstrations; `cot-lab demos` says why."
            )
    shown = documents.of_run(made)
    return replace(shown, document={**shown.document, "stored": is_stored})
