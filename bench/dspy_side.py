"""The part of bench/against_dspy.py that runs beside DSPy. It reads the splits, and prints the test's marks."""

import json
import re
import sys
import urllib.request
from typing import Any

import dspy
import numpy as np

THINK = "Let's think step by step."
THREADS, DEMOS, FEWEST_CANDIDATES = 32, 4, 8
URL, OPTIMISER, BUDGET = sys.argv[1], sys.argv[2], int(sys.argv[3])


def post(path: str, **body: object) -> Any:
    with urllib.request.urlopen(URL + path, json.dumps(body).encode()) as response:
        return json.load(response)


class PlainAdapter(dspy.Adapter):
    """The papers' `Q:` and `A:`. A 350M model does not keep to DSPy's own field markers."""

    def __call__(self, lm: Any, lm_kwargs: Any, signature: Any, demos: list[Any], inputs: dict[str, str]) -> list[Any]:
        shown = [
            f"Q: {demo['question']}\nA: "
            + (f"{THINK} {demo['reasoning']} " if demo.get("reasoning") else "")
            + f"The answer is {demo['answer']}."
            for demo in demos
        ]
        output = lm("\n\n".join([*shown, f"Q: {inputs['question']}\nA: {THINK}"]))[0] or ""
        answer = post("/mark", question=inputs["question"], output=output)[0]
        reasoning = re.sub(r"\s*The answer is.*\Z", "", " ".join(output.split()))
        return [{"reasoning": reasoning, "answer": answer or ""}]


def is_right(example: Any, prediction: Any, trace: object = None) -> bool:
    return bool(post("/mark", question=example.question, output=f"The answer is {prediction.answer}.")[1])


def compiled(pool: list[Any], validation: list[Any], spare: int) -> Any:
    """Examples without steps would teach the model to skip its own, so only bootstrapped ones are shown."""
    program, limits = (
        dspy.ChainOfThought("question -> answer"),
        {"max_bootstrapped_demos": DEMOS, "max_labeled_demos": 0},
    )
    if OPTIMISER == "KNNFewShot":
        vectors = dspy.Embedder(
            lambda texts: np.array(post("/vectors", texts=[text.removeprefix("question: ") for text in texts])),
            caching=False,
        )
        return dspy.KNNFewShot(2 * DEMOS, pool + validation, vectors, metric=is_right, **limits).compile(program)
    validation = validation[: max(1, spare // FEWEST_CANDIDATES - 2 * DEMOS)]
    # It tries three programs of its own beside these, and two of those are the same here.
    count = max(1, spare // (len(validation) + 2 * DEMOS) - 2)
    search = dspy.BootstrapFewShotWithRandomSearch(
        is_right, num_candidate_programs=count, num_threads=THREADS, **limits
    )
    return search.compile(program, trainset=pool, valset=validation)


if __name__ == "__main__":
    parts = {
        part: [dspy.Example(question=text, answer=gold).with_inputs("question") for text, gold in rows]
        for part, rows in json.load(sys.stdin).items()
    }
    lm = dspy.LM("openai/lab", "chat", temperature=0, cache=False, api_base=f"{URL}/v1", api_key="none", timeout=3600)
    dspy.configure(lm=lm, adapter=PlainAdapter())
    best = compiled(parts["pool"], parts["validation"], BUDGET - len(parts["test"]))
    scored = dspy.Evaluate(devset=parts["test"], metric=is_right, num_threads=THREADS, max_errors=1)(best)
    print(json.dumps([bool(mark) for _, _, mark in scored.results]))
