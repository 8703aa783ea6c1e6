"""The recorded main table. Its file holds ids and marks, and none of the benchmarks' text or the model's."""

from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from cot_core.errors import InputError
from cot_core.runs.results import Answer, Comparison
from cot_core.runs.statistics import Scores
from cot_core.store.packs import SHIPPED
from cot_core.studies.method_table import MethodTable

SHIPPED_TABLE = SHIPPED / "table.json"
_RIGHT, _WRONG, _CUT_OFF, _NO_ANSWER = "1", "0", "c", "?"


class SetMarks(BaseModel):
    """One benchmark. By method, `marks` has a character for each id, and `authors` who wrote the examples."""

    ids: list[str]
    marks: dict[str, str]
    authors: dict[str, str | None]

    @classmethod
    def of(cls, comparison: Comparison, authors: dict[str, str | None]) -> "SetMarks":
        marks = {name: "".join(map(_mark, comparison.answers(name))) for name in comparison.methods}
        return cls(ids=[row.key for row in comparison.rows], marks=marks, authors=authors)


class TablePack(BaseModel):
    """`questions` were drawn from each of the `sets` by the `seed`."""

    format: Literal[1] = 1
    model: str
    k: int
    seed: int
    questions: int
    sets: dict[str, SetMarks] = {}

    @cached_property
    def table(self) -> MethodTable:
        rows = {(method, name): marks for name, each in self.sets.items() for method, marks in each.marks.items()}
        cells = {
            at: Scores(
                at[0],
                ((key, int(m == _RIGHT), m == _CUT_OFF) for key, m in zip(self.sets[at[1]].ids, marks, strict=True)),
            )
            for at, marks in rows.items()
        }
        return MethodTable(
            cells, frozenset(at for at, marks in rows.items() if 2 * marks.count(_NO_ANSWER) > len(marks))
        )


def read_table_pack(path: Path) -> TablePack:
    try:
        return TablePack.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(f"{path.name} is not a recorded table.") from error


@cache
def shipped_table() -> TablePack:
    return read_table_pack(SHIPPED_TABLE)


def _mark(answer: Answer) -> str:
    return _RIGHT if answer.correct else _CUT_OFF if answer.cut_off else _NO_ANSWER if answer.answer is None else _WRONG
