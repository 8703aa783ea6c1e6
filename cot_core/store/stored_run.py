"""A run as the database and a saved experiment keep it. It goes from one to the other without being decoded."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from cot_core.runs.results import Answer
from cot_core.runs.run import Run
from cot_core.store.codec import Decoder, Encoder, validated
from cot_core.store.old_pictures import with_pictures

_POINTER = re.compile(r'\{"(ref|bytes|array)":"(\w+)"\}')  # in a text, the quotes would be escaped


@dataclass(frozen=True)
class StoredRun:
    """`record` is the run without its answers. Each of `results` is a variant, a question's id, the record of a
    solution, and the user's mark. `blob` gives what the records point to.
    """

    name: str
    record: str
    results: Sequence[tuple[str, str, str, bool | None]]
    blob: Callable[[str], bytes]

    @classmethod
    def of(cls, run: Run) -> "StoredRun":
        encoder = Encoder()
        results = [(name, key, encoder.encode(each.solution)[0], each.overruled) for name, key, each in run.results]
        return cls(run.name, encoder.encode(replace(run, answers={}))[0], results, encoder.blobs.__getitem__)

    def decoded(self, check: Callable[[Any], Any] | None = None) -> Run:
        """With a `check`, the source is not trusted."""
        decoder = Decoder(self.blob, check=check)
        with _without_garbage_collection():
            run: Run = decoder.decode(self.record)
            answers: dict[str, dict[str, Answer]] = {variant.name: {} for variant in run.spec.variants}
            for variant, key, record, mark in self.results:
                if variant in answers and key in run.spec.asked:
                    parts = {"question": run.spec.asked[key], "solution": decoder.decode(record), "overruled": mark}
                    parts["marking"] = run.spec.marking
                    answers[variant][key] = validated(Answer, parts) if check else Answer(**parts)
        run = with_pictures(replace(run, name=str(self.name), answers=answers))
        return (check(run) if check else run).as_it_reads_now()

    def blobs(self) -> dict[str, bytes]:
        """Only those that it points to now. The database may also have its questions from before a correction."""
        found: dict[str, bytes] = {}
        texts = [self.record, "".join(record for _, _, record, _ in self.results)]
        while texts:
            for tag, name in dict.fromkeys(_POINTER.findall(texts.pop())):
                if name not in found:
                    found[name] = self.blob(name)
                    texts += [found[name].decode()] if tag == "ref" else []
        return found


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Making many small objects sets the collector off again and again, which would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
