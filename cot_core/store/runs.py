"""One owner's runs in the database. Results are only ever added; a failed one is followed by its retry."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from cot_core.errors import InputError
from cot_core.runs.correction import Correction
from cot_core.runs.execution import RunProgress
from cot_core.runs.run import Result, Run, RunKind, RunState, new_id, state_of
from cot_core.store.codec import Decoder, Encoder
from cot_core.store.database import Database, StoreError, keep_blobs, open_database
from cot_core.store.packs import find_packed
from cot_core.store.stored_run import StoredRun

LOCAL = "local"  # the owner on one's own computer, for the page, the command and Python alike
MAX_NAME = 200
SEARCH = "search"  # a search's runs are listed together, as a study of this name


@dataclass(frozen=True)
class RunSummary:
    """`signature` is that of its set of questions. `study` and `study_id` are empty unless it is part of one."""

    id: str
    name: str
    kind: RunKind
    created: float
    signature: str
    questions: int
    variants: int
    answered: int
    failed: int
    study: str = ""
    study_id: str = ""

    @property
    def state(self) -> RunState:
        return state_of(self.answered, self.failed, self.questions * self.variants)


class RunStore:
    """`lent` gives the runs that the owner can read besides their own and the packs': those of their lessons."""

    def __init__(
        self, database: Database | None = None, owner: str = LOCAL, lent: Callable[[], Iterable[Run]] = tuple
    ) -> None:
        self._database, self._owner, self._lent = database or open_database(), owner, lent

    def read_only(self, run_id: str | None) -> Run | None:
        packed = find_packed(run_id)
        return packed[1] if packed else next((run for run in self._lent() if run.id == run_id), None)

    def summaries(self) -> list[RunSummary]:
        """The newest first."""
        query = """SELECT id, name, kind, created, signature, questions, variants, answered, failed, study, study_id
            FROM runs WHERE owner = ? AND deleted IS NULL ORDER BY created DESC"""
        return [RunSummary(*row) for row in self._database.read(query, self._owner)]

    def studies(self, name: str) -> list[list[RunSummary]]:
        """The runs of each study of that name, in their order. The newest study comes first."""
        found: dict[str, list[RunSummary]] = {}
        for run in (run for run in self.summaries() if run.study == name):
            found.setdefault(run.study_id, []).insert(0, run)
        return list(found.values())

    def checked_summaries(self) -> list[RunSummary]:
        """For a caller who would otherwise take an unreadable database for an empty one."""
        if not (found := self.summaries()):
            self._database.check_readable()
        return found

    def open(self, run_id: str) -> Run:
        try:
            return self.read_only(run_id) or self.stored(run_id).decoded()
        except (LookupError, ValueError, TypeError) as error:
            raise StoreError(f"The stored run {run_id} is damaged.") from error

    def stored(self, run_id: str) -> StoredRun:
        if shared := self.read_only(run_id):
            return StoredRun.of(shared)
        name, record = self._find(run_id)
        # Answers come last, so that none is hidden by a failure from another process.
        query = "SELECT variant, question, record FROM results WHERE run = ? ORDER BY failed DESC, rowid"
        latest = {(variant, key): text for variant, key, text in self._database.read(query, run_id)}
        query = "SELECT variant, question, correct FROM marks WHERE run = ? AND correct IS NOT NULL"
        marks = {(variant, key): bool(correct) for variant, key, correct in self._database.read(query, run_id)}
        results = [(_unescaped(at[0]), _unescaped(at[1]), text, marks.get(at)) for at, text in latest.items()]
        return StoredRun(name, record, results, self._database.blobs_of(run_id).__getitem__)

    def add(self, run: Run) -> None:
        """With the answers that it has."""
        self.save_spec(run)
        self._append(run.id, run.results, Encoder())
        for variant, key, answer in run.results:
            if answer.overruled is not None:
                self.overrule(run.id, variant, key, answer.overruled)

    def add_or_update(self, run: Run) -> None:
        is_known = self._database.read("SELECT 1 FROM runs WHERE id = ?", run.id)
        (self.save_spec if is_known else self.add)(run)

    def save_spec(self, run: Run) -> None:
        """Add a run, or keep what has changed in one apart from its name and its answers."""
        encoder, spec = Encoder(), run.spec
        record, used = encoder.encode(replace(run, answers={}))
        row = run.id, self._owner, _tidy(run.name), run.kind, run.created, spec.questions.signature
        study = (run.study.name, run.study.id) if run.study else (SEARCH, run.search.id) if run.search else ("", "")
        with self._database.writing() as database:
            database.execute(
                """INSERT INTO runs (id, owner, name, kind, created, signature, questions, variants, record, study,
                study_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET questions =
                excluded.questions, variants = excluded.variants, record = excluded.record
                WHERE owner = excluded.owner""",
                (*row, len(spec.asked), len(spec.variants), record, *study),
            )
            keep_blobs(database, run.id, encoder.blobs, used)

    def correct(self, correction: Correction) -> list[str]:
        """The ids of the runs that it changes. Their replies stay as they are, and are not even read."""
        query = (
            "SELECT id, json_extract(record, '$.Run[0].RunSpec[0]', '$.Run[0].RunSpec[1]') FROM runs WHERE owner = ?"
        )
        decoder, changed = Decoder(self._database.blob), []
        for run_id, sets in self._database.read(query, self._owner):
            with suppress(LookupError, ValueError, TypeError):  # a damaged run says so when it is opened
                if any(old and correction.of_set(old) is not old for old in decoder.decode(sets)):
                    ((record,),) = self._database.read("SELECT record FROM runs WHERE id = ?", run_id)
                    self.save_spec(correction.of_run(decoder.decode(record)))
                    changed.append(run_id)
        return changed

    def keeping(self, reports: Iterable[RunProgress]) -> Iterator[RunProgress]:
        """Store each answer as it arrives."""
        encoder, is_saved = Encoder(), False
        for progress in reports:
            if not is_saved:
                self.save_spec(progress.run)
                is_saved = True
            if progress.new:
                self._append(progress.run.id, progress.new, encoder)
            yield progress

    def rename(self, run_id: str, name: str) -> None:
        self._find(run_id)
        if not 1 <= len(name.strip()) <= MAX_NAME:
            raise InputError(f"A run's name needs from 1 to {MAX_NAME} characters.")
        self._database.write("UPDATE runs SET name = ? WHERE id = ?", _tidy(name), run_id)

    def overrule(self, run_id: str, variant: str, key: str, correct: bool | None) -> None:
        self._find(run_id)
        place = _escaped(variant), _escaped(key)
        self._database.write("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)", run_id, *place, correct)

    def delete(self, run_id: str) -> None:
        self._find(run_id)
        with self._database.writing() as database:
            database.execute("DELETE FROM runs WHERE id = ?", (run_id,))
            database.execute(
                """DELETE FROM blobs WHERE digest IN (SELECT digest FROM uses WHERE holder = ?1)
                AND NOT EXISTS (SELECT 1 FROM uses WHERE digest = blobs.digest AND holder != ?1)""",
                (run_id,),
            )
            database.execute("DELETE FROM uses WHERE holder = ?", (run_id,))
        self._database.shrink()

    def hide(self, run_id: str, *, hidden: bool = True) -> None:
        """A deletion that can be undone for an hour, or until `purge`."""
        when = time.time() if hidden else None
        self._database.write("UPDATE runs SET deleted = ? WHERE id = ? AND owner = ?", when, run_id, self._owner)

    def purge(self, kept: Iterable[str]) -> None:
        """Delete the hidden runs, but for those."""
        query = "DELETE FROM runs WHERE owner = ? AND deleted NOTNULL AND id NOT IN (SELECT value FROM json_each(?))"
        self._database.write(query, self._owner, json.dumps(list(kept)))

    def own_copy(self, run: Run) -> Run:
        """A change to a read-only run goes to a copy, which is part of no study."""
        if not self.read_only(run.id):
            return run
        copy = replace(
            run, id=new_id(), name=_tidy(f"My copy: {run.name}"), created=time.time(), study=None, search=None
        )
        self.add(copy)
        return copy

    def _find(self, run_id: str) -> tuple[str, str]:
        if packed := find_packed(run_id):
            raise InputError(f"That run is in the pack “{packed[0].name}”, which is read-only.")
        query = "SELECT name, record FROM runs WHERE id = ? AND owner = ? AND deleted IS NULL"
        if not (found := self._database.read(query, _escaped(run_id), self._owner)):
            raise InputError(f"There is no run “{run_id[:40]}”.")
        return found[0]

    def _append(self, run_id: str, results: Iterable[Result], encoder: Encoder) -> None:
        rows, used = [], set[str]()
        for variant, key, answer in results:
            record, needed = encoder.encode(answer.solution)
            rows.append((run_id, _escaped(variant), _escaped(key), bool(answer.error), record))
            used |= needed
        with self._database.writing() as database:
            if not database.execute("SELECT 1 FROM runs WHERE id = ?", (run_id,)).fetchone():
                raise InputError("This run has been deleted.")
            counts = Counter[int | None]()  # the change in the number of answers (0) and of failures (1)
            for row in rows:
                query = "SELECT min(failed) FROM results WHERE run = ? AND variant = ? AND question = ?"
                (before,) = database.execute(query, row[:3]).fetchone()
                database.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?)", row)
                if before != 0:
                    counts[before] -= 1
                    counts[row[3]] += 1
            keep_blobs(database, run_id, encoder.blobs, used)
            statement = "UPDATE runs SET answered = answered + ?, failed = failed + ? WHERE id = ?"
            database.execute(statement, (counts[0], counts[1], run_id))
        encoder.blobs.clear()


def _tidy(name: str) -> str:
    return " ".join(name.encode(errors="replace").decode().split())[:MAX_NAME]


def _escaped(text: str) -> str:
    """SQLite refuses half of a surrogate pair."""
    return text.encode("unicode_escape").decode()


def _unescaped(text: str) -> str:
    return text.encode().decode("unicode_escape") if "\\" in text else text
