"""What a program can ask of the lab. A call changes no visitor's work, and stores only the model's replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cot_core
from cot_core import InputError, ModelSpec, QuestionSet
from cot_core.api.prompts import LoadedPrompt
from cot_core.clustering.clusterer import Clusterer
from cot_core.clustering.embedding import encoder_for
from cot_core.demos.demo import Demo
from cot_core.methods.registry import method_named
from cot_core.models.hub import Report
from cot_core.models.stored import StoredModel
from cot_core.questions.build import build_set, typed_like
from cot_core.questions.files import parse_text, read_upload
from cot_core.runs.results import Answer
from cot_core.runs.spec_file import shipped_questions
from cot_core.store.database import Database
from cot_core.store.prompt_file import open_prompt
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
        asked = QuestionSet(pool.name, (typed_like(text, pool, gold),))
        model = self._open(self.hosting.host.spec.suited_to(pool))
        found = cot_core.compare(asked, methods, model, pool=pool, k=k, seed=seed, report=self.report)
        columns = {
            name: _of_answer(found.answers(name)[0]) | {"reads_pool_answers": method_named(name).reads_answers}
            for name in found.methods
        }
        return {"model": model.name, "methods": columns}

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

    def ask(self, file: Upload, text: str, *, use_hosts_model: bool) -> Document:
        saved = open_prompt(Path(file.name), file.content)
        if use_hosts_model:
            saved = saved.answered_by(self.hosting.host.spec)
        asked = QuestionSet("One question", (saved.typed(text),))
        run = LoadedPrompt(saved, self._open_if_offered).run(asked, self.report)
        return {"model": saved.variant.model.name, **_of_answer(run.results[0][2])}

    def _open_if_offered(self, spec: ModelSpec) -> StoredModel:
        """A caller's file could name any server or folder, also on one's own computer."""
        if spec not in self.hosting.models_on_offer:
            raise InputError(
                f"This prompt uses {spec.title}, which this lab does not offer. With use_hosts_model=True, "
                f"{self.hosting.host.spec.title} answers in place of the prompt's own model."
            )
        return self._open(spec)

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
