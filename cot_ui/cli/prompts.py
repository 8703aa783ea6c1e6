"""The commands that find the best prompt, and answer with a saved one."""

import os
from argparse import Namespace
from dataclasses import asdict

from cot_core import InputError, Marking, ModelSpec
from cot_core.api.prompts import LoadedPrompt, searched
from cot_core.api.runs import opener
from cot_core.clustering.clusterer import Clusterer
from cot_core.optimize.result import Price, SearchResult, cost_in_words
from cot_core.optimize.saved_prompt import prompt_of
from cot_core.optimize.search import SearchSettings
from cot_core.runs.results import Cost
from cot_core.store.prompt_file import open_prompt, prompt_bytes
from cot_core.studies.conducting import failures_in
from cot_core.writing import write_whole
from cot_ui.cli import documents
from cot_ui.cli.choices import marking_of, settings_of, spec_of
from cot_ui.cli.reading import open_questions
from cot_ui.cli.runs import keys_for, spec_in
from cot_ui.cli.terminal import Result, Terminal


def optimize(arguments: Namespace, terminal: Terminal) -> Result:
    """Find the best prompt for questions with answers, and save it."""
    if arguments.out.is_dir() or not os.access(arguments.out.parent, os.W_OK):
        raise InputError(f"Cannot write {arguments.out}. Give --out a file in a folder that exists.")
    price = None if arguments.price is None else Price.read(" ".join(arguments.price))
    questions = open_questions(arguments, terminal)
    test = arguments.test and open_questions(Namespace(**{**vars(arguments), "file": arguments.test}), terminal)
    own = (
        spec_in(arguments.candidates, Namespace(**vars(arguments), limit=None), terminal).variants
        if arguments.candidates
        else ()
    )
    model, marking = spec_of(arguments, questions, test), marking_of(arguments, Marking())
    settings = SearchSettings(questions, model, arguments.budget, test, own, arguments.seed, marking)
    host, clusterer = settings_of(arguments), Clusterer(settings.encoder, report=terminal.progress)
    models = [*(model for variant in settings.candidates for model in variant.models), *filter(None, [marking.judge])]
    open_model = opener(keys_for(models, arguments, terminal), host.reuse)
    terminal.say("If the search is interrupted, run the same command to continue it.")
    found = searched(settings, open_model, terminal.progress, clusterer, host.base_url if host.api_key else "")
    if not (found.is_finished and found.test and found.winner):
        causes = failures_in(found.runs).most_common(1)
        raise InputError(f"{causes[0][0]} No prompt was saved." if causes else found.verdict)
    terminal.warn_of_failures(failures_in(found.runs), "The scores are those of the other answers.")
    write_whole(arguments.out, prompt_bytes(prompt_of(found.test, found.winner.name, clusterer)))
    shown = of_search(found, price)
    saved = f"Saved “{found.winner.title}” as {arguments.out}. `cot-lab ask {arguments.out} FILE` answers with it."
    if found.recommended != found.winner.name:
        saved += (
            f" `cot-lab runs {found.test.id} --save-prompt FILE --variant {found.recommended}` saves the plain prompt."
        )
    return Result({**shown.document, "file": str(arguments.out)}, f"{shown.text}\n{saved}")


def ask(arguments: Namespace, terminal: Terminal) -> Result:
    """Answer questions with a saved prompt."""
    saved, host = open_prompt(arguments.prompt), settings_of(arguments)
    if arguments.model or arguments.base_url or arguments.max_tokens:
        own = saved.variant.model
        address = arguments.base_url or (host.base_url if arguments.model else own.base_url)
        saved = saved.answered_by(
            ModelSpec(arguments.model or own.name, address, arguments.max_tokens or own.max_tokens)
        )
    models = [*saved.variant.models, *filter(None, [saved.marking.judge])]
    prompt = LoadedPrompt(saved, opener(keys_for(models, arguments, terminal), host.reuse))
    made = prompt.run(open_questions(arguments, terminal), terminal.progress)
    terminal.warn_of_failures(made.comparison.failures(), "Run the same command to try them again.")
    answers, rate = made.comparison.answers(saved.variant.name), made.comparison.accuracy(saved.variant.name)
    marks = {True: " (right)", False: " (wrong)", None: ""}
    lines = [
        f"{each.question.id}. {each.answer or ('failed' if each.error else 'no answer found')}{marks[each.correct]}"
        for each in answers
    ]
    right = f"{rate.right} of {rate.total} right. " if rate.total else ""
    lines.append(f"{right}Answered by “{saved.variant.title}” on {made.comparison.model}.")
    document = {"rows": list(map(documents.of_answer, answers)), "accuracy": rate.value, "model": made.comparison.model}
    return Result({**document, "model_calls": made.calls["live"]}, "\n".join(lines))


def of_search(found: SearchResult, price: Price | None = None) -> Result:
    def priced(cost: Cost) -> dict[str, object]:
        return asdict(cost) | {"money": price.of(cost) if price else None}

    lines, candidates = ["The race, on validation questions:"], []
    for each in found.candidates:
        variant, score = each.variant, each.score
        facts = {"method": variant.method, "rounds": len(each.scores), "reads_pool_answers": variant.reads_answers}
        candidates.append({"name": variant.name, "n": score.total, "accuracy": score.value, **facts})
        lines.append(f"  {variant.title:44}" + (f"{score.value:6.1%} of {score.total}" if score.total else "failed"))
    document: dict[str, object] = {
        "winner": found.winner and found.winner.name,
        "recommended": found.recommended,
        "verdict": found.verdict,
        "run": found.test and found.test.id,
        "runs": [run.id for run in found.runs],
        "model_calls": sum(run.calls["live"] for run in found.runs),
        "cost": priced(found.cost),
        "candidates": candidates,
    }
    if test := found.test:
        comparison, columns = test.comparison, {}
        lines.append("The test, on questions that the race never saw:")
        for variant in test.spec.variants:
            rate, cost = comparison.accuracy(variant.name), comparison.answering_cost(variant.name)
            columns[variant.name] = {"accuracy": rate.value, "interval": rate.interval, "cost": priced(cost)}
            low, high = rate.interval
            score_text = f"{rate.value or 0:6.1%} of {rate.total}, 95% interval {low:.0%} to {high:.0%}"
            lines.append(f"  {variant.title:44}{score_text}; {cost_in_words(cost, price)}")
        document["test"] = {
            "n": found.score.total,
            "accuracy": found.score.value,
            "interval": found.score.interval,
            "baseline": found.baseline.value,
            "p": found.gain.p if found.gain else 1.0,
            "questions_needed": found.gain and found.gain.questions_needed,
            "methods": columns,
        }
    return Result(
        document, "\n".join([*lines, f"The whole search: {cost_in_words(found.cost, price)}.", found.verdict])
    )
