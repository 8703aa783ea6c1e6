"""PromptPG's learning curve, and its examples against two drawn at random from the same candidates.

    python bench/policy.py FILE [--instruction TEXT]

200 of the file's questions are held out, and the policy trains on 160 others for 5 epochs. "Most similar" takes the
two candidates nearest to the question, with no training. It goes on from the cache after a stop.
"""

from argparse import ArgumentParser
from dataclasses import replace
from random import Random

import cot_core
from cot_core import Question
from cot_core.answers.grading import is_right
from cot_core.clustering.embedding import embed
from cot_core.models import runner
from cot_core.prompts.prompter import Prompter
from cot_core.runs.statistics import Scores, differences

if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("--instruction", default="")
    given = parser.parse_args()
    questions = cot_core.with_instruction(cot_core.read_questions(given.file), given.instruction)
    (pool, test), model = cot_core.split_questions(questions, 200), cot_core.open_model()
    settings = cot_core.MethodSettings(policy_questions=160, policy_epochs=5)
    answers = cot_core.compare(test, ["prompt-pg"], model, pool=pool, settings=settings).answers("prompt-pg")
    print(answers[0].solution.view, flush=True)

    candidates = list(dict.fromkeys(each for call in answers[0].solution.preparation for each in call.prompt.exemplars))
    nearness = embed(test.questions) @ embed([Question("", each.question) for each in candidates]).T
    random = Random(0)
    picks = {
        "Random": [random.sample(range(len(candidates)), 2) for _ in answers],
        "Most similar": nearness.argsort()[:, -2:].tolist(),
    }
    policy = Scores("PromptPG", ((at, bool(answer.correct), False) for at, answer in enumerate(answers)))
    print(policy.name, policy.rate, policy.rate.interval, flush=True)
    for name, picked in picks.items():
        recipes = (
            Prompter(model).ask(replace(answer.calls[0].prompt, exemplars=shown), answer.question.without_gold())
            for answer, own in zip(answers, picked, strict=True)
            for shown in [tuple(candidates[at] for at in own)]
        )
        chains = runner.last(runner.run(recipes)).results
        assert not any(chain.error for chain in chains.values())
        marks = ((at, bool(is_right(chain.answer, answers[at].question)), False) for at, chain in chains.items())
        (found,) = differences([(policy, other := Scores(name, marks))])
        print(name, other.rate, f"PromptPG leads by {found.value:+.3f} {found.interval}, p = {found.p}", flush=True)
