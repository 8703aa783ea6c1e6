"""What a program can ask of the lab. A call changes no visitor's work, and stores only the model's replies."""

from collections.abc import Sequence
from dataclasses import dataclass

import cot_core
from cot_core import InputError, ModelSpec, QuestionSet
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import encoder_for
from cot_core.demos.demo import Demo
from cot_core.models.hub import Report
from cot_core.models.stored import StoredModel
from cot_core.questions.build import build_set, typed_question
from cot_core.questions.files import parse_text, read_upload
from cot_core.runs.results import Answer
from cot_core.runs.spec_file import shipped_questions
from cot_core.store.database import Database
from cot_core.store.work import Upload
from cot_ui.session.commands.dispatch import as_file
from cot_ui.session.commands.questions import PASTED
from cot_ui.session.hosting import Hosting

Document = dict[str, object]


@dataclass(frozen=True)
class Caller:
    """One client of the API. Its `name` counts as a visitor under the host's caps."""

    name: str
    hosting: Hosting
    database: Database
    report: Report

    def cluster(self, source: Upload | str, k: int, seed: int) -> Document:
        questions = self._read(source)
        atlas = Clusterer(encoder_for("auto", questions.questions), report=self.report).atlas(questions, k, seed)
        return {
            "answer_type": questions.answer_type,
            "warnings": list(questions.warnings),
            "clusters": [{"keywords": list(each.keywords), "size": len(each.members)} for each in atlas.clusters],
            "questions": [
                {"id": question.id, "text": question.text, "cluster": atlas.cluster_of[at]}
                for at, question in enumerate(atlas.questions)
            ],
        }

    def build_demos(self, source: Upload | str, k: int, seed: int) -> Document:
        questions = self._read(source)
        model = self._open(self.hosting.host.spec.suited_to(questions))
        built = cot_core.build_demos(questions, model, k=k, seed=seed, report=self.report)
        demos = [{**_of_demo(each.demo), "cluster": each.cluster} for each in built.selections if each.demo]
        return {"model": model.name, "demos": demos, "clusters": len(built.selections)}

    def compare(
        self, text: str, source: Upload | str, methods: Sequence[str], gold: str, k: int, seed: int
    ) -> Document:
        pool = self._read(source)
        asked = QuestionSet(pool.name, (typed_question(text, pool.answer_type, gold),))
        model = self._open(self.hosting.host.spec.suited_to(pool))
        found = cot_core.compare(asked, methods, model, pool=pool, k=k, seed=seed, report=self.report)
        return {"model": model.name, "methods": {name: _of_answer(found.answers(name)[0]) for name in found.methods}}

    def see(self, image: Upload, question: str, choices: Sequence[str], context: str, engine: str) -> Document:
        writer = self._open(self.hosting.host.spec) if engine == "caption" else None
        with as_file(image) as path:
            seen = cot_core.see(
                path,
                question,
                choices,
                context=context,
                engine=engine or None,
                model=writer,
                report=self.report,
                cache=self.hosting.host.reuse,
            )
        return dict(vars(seen))

    def _open(self, spec: ModelSpec) -> StoredModel:
        return self.hosting.open_model(spec, self.database, self.name, reuse=self.hosting.host.reuse)

    def _read(self, source: Upload | str) -> QuestionSet:
        """A text is never taken for a path."""
        self.report("Reading the questions")
        if isinstance(source, Upload):
            table = read_upload(source.name, source.content)
        elif shipped := shipped_questions(source):
            return shipped
        elif source.strip():
            table = parse_text(PASTED, source)
        else:
            raise InputError("Give some questions.")
        return build_set(table, most_pictures=self.hosting.most_pictures)


def _of_demo(demo: Demo) -> Document:
    origins = list(dict.fromkeys(call.reply.origin for call in demo.chain.calls)) if demo.chain else []
    return {"question": demo.question.words, "rationale": demo.rationale, "answer": demo.answer, "origins": origins}


def _of_answer(answer: Answer) -> Document:
    return {
        "answer": answer.answer,
        "correct": answer.correct,
        "outcome": answer.outcome,
        "output": answer.output,
        "prompt": answer.prompt,
        "demos": list(map(_of_demo, answer.demos)),
        "origins": answer.origins,
        "error": answer.error,
    }
