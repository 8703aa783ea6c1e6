"""Read a quiz of Google Forms, in the JSON that the Forms API gives."""

from typing import Any

from cot_core.errors import InputError
from cot_core.questions.quiz import QuizItem, quiz_table
from cot_core.questions.table import Table, as_text, within_limit


def is_form(document: Any) -> bool:
    items = document.get("items") if isinstance(document, dict) else None
    return isinstance(items, list) and any(isinstance(item, dict) and "questionItem" in item for item in items)


def read_form(name: str, form: dict[str, Any]) -> Table:
    try:
        asked = within_limit(item for item in form["items"] if {"questionItem", "questionGroupItem"} & set(item))
        is_quiz = any("grading" in item.get("questionItem", {}).get("question", {}) for item in asked)
        return quiz_table(name, [(number, _item(item, is_quiz=is_quiz)) for number, item in enumerate(asked, 1)])
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError("It looks like a form of Google Forms, but its items are not as that writes them.") from error


def _item(item: dict[str, Any], *, is_quiz: bool) -> QuizItem | None:
    """In a quiz, what is not graded asks for something like the student's name."""
    asked = item.get("questionItem", {})
    question = asked.get("question", {})
    if not {"choiceQuestion", "textQuestion"} & set(question) or (is_quiz and "grading" not in question):
        return None
    grading = question.get("grading", {})
    right = [as_text(answer["value"]) for answer in grading.get("correctAnswers", {}).get("answers", [])]
    options = [each for each in question.get("choiceQuestion", {}).get("options", []) if not each.get("isOther")]
    texts = [as_text(option["value"]) for option in options] or right
    feedback = (grading.get(kind, {}).get("text") for kind in ("generalFeedback", "whenRight", "whenWrong"))
    return QuizItem(
        f"{as_text(item.get('title'))} {as_text(item.get('description'))}",
        [(text, 100 * (text in right)) for text in texts],
        has_options=bool(options),
        feedback=as_text(next(filter(None, feedback), "")),
        has_picture=any("image" in each for each in (asked, *options)),  # the form holds only its address
    )
