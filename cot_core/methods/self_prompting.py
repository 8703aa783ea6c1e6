"""Self-Prompting (Li et al., 2022): the model writes passages and quizzes on them, to serve as its own examples."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from math import ceil

from cot_core.answers.cleaning import sentences, without_thinking
from cot_core.answers.overlap import exact_match
from cot_core.clustering.atlas import cluster_outward
from cot_core.clustering.embedding import Vectors, embed
from cot_core.demos.demo import Demo
from cot_core.methods.method import Context, Method, Solution, failure_in_preparing
from cot_core.methods.views import Corpus, Pair, Passage
from cot_core.models.runner import Once, Recipe
from cot_core.prompts.chain import Call
from cot_core.prompts.prompt import Exemplar, Prompt
from cot_core.questions.question import Question

_TOPICS = ("cities", "writers", "scientists", "rivers", "films", "composers", "mountains", "athletes", "inventions")
_CLUSTERS = 10
_ANSWERS_IN_A_PASSAGE = 3
# The paper finds answers with a named-entity tagger. Here they are names of up to five words, and years.
_SHORT_ANSWER = re.compile(r"(?<=[a-z,] )[A-Z][\w'’-]+(?: [A-Z][\w'’-]+){0,4}|\b\d{4}\b")
_EXAMPLE = "Passage: The Great Belt Bridge in Denmark opened to cars in 1998."
_ASKING = f"{_EXAMPLE}\nAnswer: 1998\nQuestion: In which year did the Great Belt Bridge open to cars?"
_ANSWERING = f"{_EXAMPLE}\nQuestion: Which country is the Great Belt Bridge in?\nShort answer: Denmark"
_EXPLAINING = f"{_ANSWERING}\nExplanation in one sentence: The Great Belt Bridge stands in Denmark."


@dataclass(frozen=True, eq=False)
class _Library:
    corpus: Corpus
    calls: tuple[Call, ...]
    demos: list[Demo]
    vectors: Vectors | None = None
    clusters: tuple[tuple[int, ...], ...] = ()


def solve(question: Question, context: Context) -> Recipe[Solution]:
    library: _Library = yield Once(("library", context.pool), partial(_build, context))
    if failed := failure_in_preparing(library.calls):
        return failed
    demos = []
    if library.vectors is not None:
        likeness = library.vectors @ context.pool.vector(question)
        for cluster in library.clusters:
            others = [at for at in cluster if library.demos[at].question.identity != question.identity]
            demos += [library.demos[max(others, key=lambda at: likeness[at])]] if others else []
    shown = tuple(Exemplar(demo.question.wording, f"The answer is {demo.answer}. {demo.rationale}") for demo in demos)
    prompt, prompter = Prompt(question.wording, shown, answer_trigger="The answer is"), context.prompter
    chain = yield from prompter.ask(prompt, question, prompter.budget.reasoning, draw=context.draw)
    return Solution(chain, tuple(demos), library.corpus, preparation=library.calls)


def _build(context: Context) -> Recipe[_Library]:
    writer, count = _Writer(context), context.settings.passages
    topics = _TOPICS[: ceil(count / 2)]
    lists = yield [writer.entities(topic, ceil(count / len(topics))) for topic in topics]
    entities = [pair for round_ in zip_longest(*lists) for pair in round_ if pair][:count]
    passages: list[Passage] = yield [writer.passage(topic, entity) for topic, entity in entities]
    kept = [pair for passage in passages for pair in passage.pairs if pair.explanation is not None]
    demos = [Demo(Question("", pair.question, "text"), pair.explanation or "", pair.answer) for pair in kept]
    calls = tuple(sorted(writer.calls, key=lambda call: call.request.prompt))
    if not demos:
        return _Library(Corpus(tuple(passages)), calls, demos)
    vectors = embed([demo.question for demo in demos], encoder=context.pool.encoder)
    return _Library(Corpus(tuple(passages)), calls, demos, vectors, cluster_outward(vectors, _CLUSTERS, context.seed))


class _Writer:
    def __init__(self, context: Context) -> None:
        self.calls: list[Call] = []
        self._prompter = context.prompter

    def entities(self, topic: str, count: int) -> Recipe[list[tuple[str, str]]]:
        text = yield from self._write(f"List {count} famous {topic}, names only.\n1.", 12 * count, f"\n{count + 1}.")
        lines = text[max(0, text.find("1.")) :].splitlines() if "\n1." in text else text.splitlines()
        names = [re.split(r" [-–(]|[:,]", re.sub(r'^\W*\d+[.)]|[*"]', "", line).strip())[0].strip() for line in lines]
        return [(topic, name) for name in dict.fromkeys(names) if name][:count]

    def passage(self, topic: str, entity: str) -> Recipe[Passage]:
        text = yield from self._write(f"Write three sentences for an encyclopedia about {entity}.\nText:", 110, "\n\n")
        whole = [sentence for sentence in sentences(text.replace("*", "")) if sentence.endswith(".")]
        text = " ".join(whole[:3])
        answers = [answer for answer in dict.fromkeys(_SHORT_ANSWER.findall(text)) if answer not in entity]
        pairs = yield [self._pair(text, answer) for answer in answers[:_ANSWERS_IN_A_PASSAGE]]
        return Passage(topic, entity, text, tuple(pairs))

    def _pair(self, passage: str, answer: str) -> Recipe[Pair]:
        question = yield from self._line(f"{_ASKING}\n\nPassage: {passage}\nAnswer: {answer}\nQuestion:")
        quiz = f"Passage: {passage}\nQuestion: {question}\nShort answer:"
        gives_it_away = answer.casefold() in question.casefold()
        if not question or gives_it_away or not exact_match((yield from self._line(f"{_ANSWERING}\n\n{quiz}")), answer):
            return Pair(question, answer, None)
        explanation = yield from self._line(f"{_EXPLAINING}\n\n{quiz} {answer}\nExplanation in one sentence:")
        return Pair(question, answer, explanation or None)

    def _line(self, prompt: str) -> Recipe[str]:
        """Empty if it was cut off, or refused."""
        text = yield from self._write(prompt, 48, "\n", whole_lines=True)
        label = re.escape(prompt.rpartition("\n")[2])  # chat models repeat it
        return re.sub(f"^{label}", "", text.replace("*", "").partition("\n")[0]).strip()

    def _write(self, prompt: str, tokens: int, end: str, *, whole_lines: bool = False) -> Recipe[str]:
        prompter = self._prompter
        # A chat model may think or greet first.
        limits = (prompter.budget.reasoning, ()) if prompter.chats else (tokens, (end,))
        call = yield from prompter.write(Prompt(instructions=prompt), *limits)
        self.calls.append(call)
        text = without_thinking(call.reply.text).strip()
        return text.rpartition("\n")[0] if whole_lines and call.reply.finish == "length" else text


METHOD = Method(
    "self-prompting",
    "Self-Prompting",
    "For open questions of fact: the model writes passages and quizzes, and they serve as its examples.",
    140,
    solve,
    answer_types=("text",),
    open_ended=True,
    settings=("passages",),
)
