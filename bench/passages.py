"""Whether questions that share a passage are still told apart, and whether their language is recognised.

Questions of four benchmarks get one of ScienceQA's lectures as their passage. A question's nearest neighbour, and the
rest of its cluster, should come from its own benchmark. The languages are the system's translated messages.
"""

import gettext
import json
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from cot_core import Question, load_benchmark
from cot_core.clustering import embedding
from cot_core.clustering.atlas import cluster_outward
from cot_core.clustering.language import is_english
from cot_core.models import hub
from cot_core.questions.benchmarks import BENCHMARKS

KINDS, EACH = ("multiarith", "strategyqa", "letters", "coin"), 30


def agreement(vectors: np.ndarray) -> str:
    kinds, likeness = np.arange(len(vectors)) // EACH, vectors @ vectors.T
    np.fill_diagonal(likeness, -1)
    clusters = cluster_outward(vectors, 8, 0)
    pure = sum(Counter(kinds[list(cluster)]).most_common(1)[0][1] for cluster in clusters) / len(vectors)
    return f"neighbour {(kinds[likeness.argmax(1)] == kinds).mean():4.0%}, cluster {pure:4.0%}"


def passages() -> None:
    problems = json.loads((Path(os.environ["COT_LAB_DATA"]) / "scienceqa/problems.json").read_bytes())
    lectures = sorted({problem["lecture"] for problem in problems.values()}, key=lambda text: (-len(text), text))
    texts = [question.text for kind in KINDS for question in load_benchmark(kind).questions[:EACH]]
    read_whole = embedding._encoder(str(hub.fetch(embedding.ENCODERS["english"], print)))
    for words in (0, 100, 150, 300):
        passage = " ".join(lectures[0].split()[:words]).rpartition(". ")[0] + "." * bool(words)
        for place, form in (("before", "{0} {1}"), ("after", "{1} {0}")):
            worded = [form.format(passage, text).strip() for text in texts]
            whole = read_whole([f"Q: {text}\nA:" for text in worded])
            ours = embedding.embed([Question("", text) for text in worded])
            print(f"{words:3} words {place:6}  read whole: {agreement(whole)}   the lab: {agreement(ours)}")


def languages() -> None:
    english = [name for name in BENCHMARKS if is_english(load_benchmark(name).questions)]
    print(f"{len(english)} of {len(BENCHMARKS)} benchmarks are taken for English")
    verdicts = dict[str, bool]()
    for folder in sorted(Path("/usr/share/locale").glob("*")):
        pairs = dict[object, str]()
        for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
            with path.open("rb") as file, suppress(ValueError, LookupError, OSError):
                pairs |= vars(gettext.GNUTranslations(file))["_catalog"]
        asking = [text for key, text in pairs.items() if str(key).strip().endswith("?") and text != key][:20]
        if len(asking) == 20 and not folder.name.startswith("en"):
            verdicts[folder.name] = is_english([Question("", text) for text in asking])
    missed = [name for name, verdict in verdicts.items() if verdict]
    print(f"{len(missed)} of {len(verdicts)} other languages are, by 20 questions of each: {missed}")


if __name__ == "__main__":
    passages()
    languages()
