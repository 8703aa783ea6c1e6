"""A vision model on a server that speaks OpenAI's protocol."""

import base64
import io
from collections.abc import Sequence

from PIL import Image

from cot_core.answers.turns import without_thinking
from cot_core.errors import ModelError
from cot_core.models import runner
from cot_core.models.protocol import Model, Partial, Request, Status
from cot_core.models.token_limit import whole_reply
from cot_core.multimodal.calibration import Calibration
from cot_core.multimodal.vlm.prompts import Conversation
from cot_core.multimodal.vlm.protocol import Tell, Written

_LONGEST_SIDE = 1024  # servers scale a larger picture down, after it was paid for


class ServerVisionModel:
    """A server begins its own reply, and gives no chances. It may think first, so it keeps its own limit."""

    tuned = False
    calibration: Calibration | None = None

    def __init__(self, model: Model) -> None:
        self.name, self._model = model.name, model

    def write(self, conversations: Sequence[Conversation], most_tokens: int, tell: Tell) -> list[Written]:
        def ask(conversation: Conversation) -> runner.Recipe[Written]:
            image = _as_base64(conversation.image) if conversation.image else ""
            request = Request("", self._model.budget.reasoning, turns=conversation.turns, image=image)
            _, reply = yield from whole_reply(self._model, request)
            if reply.error:
                raise ModelError(reply.error)
            text = without_thinking(reply.text).strip()
            return Written(text, request.transcript, reply.seconds, reply.finish == "length", origin=reply.origin)

        for progress in runner.run(map(ask, conversations), self._model):
            text = progress.writing.get(0, ("", ""))[1].strip()
            tell(Partial(text) if text else Status(progress.status or f"Waiting for {self.name}"))
        return [progress.results[at] for at in range(len(conversations))]

    def choose(self, conversations: Sequence[Conversation], counts: Sequence[int], tell: Tell) -> list[Written]:
        return self.write(conversations, 1, tell)


def _as_base64(image: Image.Image) -> str:
    small, data = image.copy(), io.BytesIO()
    small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    small.save(data, "JPEG", quality=92, subsampling=0)
    return base64.b64encode(data.getvalue()).decode()
