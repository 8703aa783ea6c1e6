"""What an opened experiment brought into a session, so that it does not pass for part of the next one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from cot_core.store.work import Work, Workspace

_Key = TypeVar("_Key")
_Part = TypeVar("_Part")


@dataclass(frozen=True, eq=False)
class Opened:
    """The visitor's own work `before` the latest file, and the work just `after` it.

    `runs` are those that this file brought, and `earlier_runs` those of the files before it.
    """

    before: Work
    after: Work
    runs: tuple[str, ...] = ()
    earlier_runs: tuple[str, ...] = ()

    def own_part(self, work: Work) -> Work:
        """What files brought goes, unless the visitor has changed it since. What it displaced comes back."""
        works = self.before, self.after, work
        columns = _reverted(*({column.name: column for column in each.columns} for each in works))
        inspections = _reverted(*({found.key: found for found in each.inspections} for each in works))
        return replace(
            work,
            workspaces=tuple(map(self._own_workspace, work.workspaces)),
            columns=tuple(columns.values()),
            written=_reverted(*(each.written for each in works)),
            fields=_reverted(*(each.fields for each in works)),
            inspections=tuple(inspections.values()),
        )

    def making_way(self, work: Work, coming: Work) -> Work:
        """Sets that the `coming` file does not have keep their cards."""
        own, keys = self.own_part(work), {workspace.key for workspace in coming.workspaces}
        known = {workspace.key for workspace in self.before.workspaces if workspace.cards}
        kept = [
            reverted if now.key in keys else now
            for now, reverted in zip(work.workspaces, own.workspaces, strict=True)
            if now.key not in keys or now.key in known or reverted.cards or now is work.workspace
        ]
        return replace(own, workspaces=tuple(kept))

    def _own_workspace(self, now: Workspace) -> Workspace:
        if not (after := _like(now, self.after.workspaces)):
            return now
        before = _like(now, self.before.workspaces) or replace(now, cards=None)
        return replace(now, cards=before.cards if now.cards == after.cards else now.cards)


def _like(workspace: Workspace, others: Iterable[Workspace]) -> Workspace | None:
    return next((other for other in others if other.key == workspace.key), None)


def _reverted(
    before: Mapping[_Key, _Part], after: Mapping[_Key, _Part], now: Mapping[_Key, _Part]
) -> dict[_Key, _Part]:
    sources = {key: before if now.get(key) == after.get(key) else now for key in (*before, *now)}
    return {key: source[key] for key, source in sources.items() if key in source}
