"""The question sets that come with the lab."""

from dataclasses import replace

from cot_core import paths
from cot_core.arguments import check_arguments
from cot_core.errors import InputError
from cot_core.questions import drawn
from cot_core.questions.files import read_questions
from cot_core.questions.generators import coin_flip, last_letters
from cot_core.questions.look_alikes import TITLE, look_alikes
from cot_core.questions.question import QuestionSet

OPENING_SAMPLE = "word-problems"
LOOK_ALIKES = "look-alikes"
SAMPLES = {
    OPENING_SAMPLE: "Word problems",
    LOOK_ALIKES: TITLE,
    "multiple-choice": "Multiple choice",
    "yes-no": "Yes or no",
    "open-domain": "Open questions of fact",
    "last-letters": "Last Letters",
    "coin-flip": "Coin Flip",
    "drawn": drawn.TITLE,
}
GENERATORS = {"last-letters": last_letters, "coin-flip": coin_flip}


@check_arguments
def load_sample(name: str = OPENING_SAMPLE, *, count: int = 100, seed: int = 0, names: int = 4) -> QuestionSet:
    """`count`, `seed` and `names` (to a question) shape the two generated sets."""
    if name not in SAMPLES:
        raise InputError(f"There is no sample “{name}”. The samples are: {', '.join(SAMPLES)}.")
    if name == LOOK_ALIKES:
        return look_alikes()
    if name == "drawn":
        return drawn.drawn_set()
    if name in GENERATORS:
        return GENERATORS[name](count, seed, names)
    return replace(read_questions(paths.ASSETS / "samples" / f"{name.replace('-', '_')}.csv"), name=SAMPLES[name])
