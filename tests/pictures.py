"""Small pictures, and both stages on them."""

from PIL import Image, ImageDraw

from cot_core import Question, QuestionSet, RunSpec, Variant
from cot_core.models.catalog import ModelSpec, new_local_model
from cot_core.models.runner import last
from cot_core.prompts.prompt import PromptStyle
from cot_core.questions.images import read_image
from cot_core.runs.execution import execute
from cot_core.runs.run import Run


def circle(colour):
    image = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(image).circle((150, 150), 100, colour)
    return image


def about(pixels, text="What colour is the circle?", choices=("red", "green", "blue"), **more):
    images = (read_image(pixels),) if pixels else ()
    return Question("", text, "choice" if choices else "text", tuple(choices), images=images, **more)


def both_stages(model, questions, pictures="own"):
    """Each question's answer. A name gets a model of its own, with no cache."""
    model = new_local_model(str(model)) if not hasattr(model, "submit") else model
    variant = Variant("it", "two-stage", ModelSpec(model.name), PromptStyle(pictures=pictures))
    run = Run(RunSpec(QuestionSet("", tuple(questions)), None, [variant], encoder="english"), kind="picture")
    answers = last(execute(run, lambda _: model)).run.comparison.answers("it")
    assert not [answer.error for answer in answers if answer.error]
    return answers
