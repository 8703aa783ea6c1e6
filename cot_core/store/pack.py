"""Finished runs, with all that it takes to show them without a model."""

from collections.abc import Mapping
from dataclasses import dataclass

from cot_core.models.catalog import ModelSpec
from cot_core.models.protocol import Reply
from cot_core.runs.run import Run
from cot_core.store.work import Workspace


@dataclass(frozen=True, eq=False)
class Pack:
    """`workspaces` have the runs' questions with their maps and cards.

    `replies` are all that each model gave, by request digest, so that the same prompts cost nothing again.
    """

    name: str
    runs: tuple[Run, ...]
    workspaces: tuple[Workspace, ...]
    replies: tuple[tuple[ModelSpec, Mapping[str, Reply]], ...] = ()

    def replies_of(self, model: ModelSpec) -> list[Mapping[str, Reply]]:
        """A limit on tokens is part of each request, so it does not tell models apart."""
        return [found for own, found in self.replies if (own.name, own.base_url) == (model.name, model.base_url)]

    def workspace_of(self, run: Run) -> Workspace | None:
        """None if the pack has no map of the run's questions."""
        spec, demos = run.spec, run.spec.variants[0].demonstrations
        key = demos.k, demos.seed, spec.encoder, spec.demo_pool.signature, spec.questions.signature
        return max(
            (each for each in self.workspaces if run.study or each.key[3] == key[3]),
            key=lambda each: (
                each.key[2:4] == key[2:4],
                each.key[4] == key[4],
                each.key[:2] == key[:2],
                each.run == run.id,
            ),
            default=None,
        )
