"""Runs that are read one at a time, when they are asked for. Hundreds would not fit in memory together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cot_core.runs.run import Run


@dataclass(frozen=True, eq=False)
class RunList(Sequence[Run]):
    ids: Sequence[str]
    open: Callable[[str], Run]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "RunList":
        if isinstance(runs, RunList):
            return runs
        known = {run.id: run for run in runs}
        return cls(list(known), known.__getitem__)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, at: Any) -> Any:
        return tuple(map(self.open, self.ids[at])) if isinstance(at, slice) else self.open(self.ids[at])
