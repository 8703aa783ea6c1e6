"""Everything that a visitor can do. Importing a module registers its commands."""

from cot_ui.session.commands import (
    arriving,
    compare,
    courses,
    demos,
    inside,
    lecturer,
    lessons,
    models,
    multimodal,
    questions,
    runs,
    search,
    student,
    studies,
    work,
)
from cot_ui.session.commands.dispatch import Download, Given, Response, dispatch

__all__ = ["Download", "Given", "Response", "dispatch"]
_MODULES = (
    arriving,
    compare,
    courses,
    demos,
    inside,
    lecturer,
    lessons,
    models,
    multimodal,
    questions,
    runs,
    search,
    student,
    studies,
    work,
)
