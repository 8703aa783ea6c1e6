"""Record a step's kernels once, and start them all with one call from then on.

Started one by one from Python, a small model's kernels keep a fast card waiting most of the time.
"""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from cot_core.models.local.placement import first_line, is_out_of_memory

Step = Callable[[torch.Tensor], torch.Tensor]
_log = logging.getLogger(__name__)


class CudaGraphs:
    """`step` gets whole numbers on the card. It must not wait for the card, and all memory that it uses must stay."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device = step, device
        self._graphs: dict[tuple[int, ...], tuple[torch.Tensor, Callable[[], torch.Tensor]]] = {}
        self._recorder: _Recorder | None = _Recorder()

    def __call__(self, numbers: np.ndarray) -> torch.Tensor:
        """Each shape has its own graph. The result holds until the next call."""
        if numbers.shape not in self._graphs:
            given = torch.from_numpy(numbers).to(self._device)
            self._graphs[numbers.shape] = given, self._record(given)
        given, replay = self._graphs[numbers.shape]
        given.copy_(torch.from_numpy(numbers))
        return replay()

    def _record(self, given: torch.Tensor) -> Callable[[], torch.Tensor]:
        """Graphs only save time, so a step that cannot be recorded is run as it is."""
        try:
            if self._recorder:
                return self._recorder.record(self._step, given)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            self._recorder = None
            _log.warning("The model runs without CUDA graphs, which is slower: %s.", first_line(error))
        return partial(self._step, given)


class _Recorder:
    """Its graphs share their working memory, since they never run at the same time."""

    def __init__(self) -> None:
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def record(self, step: Step, given: torch.Tensor) -> Callable[[], torch.Tensor]:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            step(given)  # the libraries set themselves up on first use, which cannot be recorded
            graph.capture_begin(self._pool, capture_error_mode="thread_local")  # other models may go on meanwhile
            try:
                result = step(given)
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(self._stream)

        def replay() -> torch.Tensor:
            graph.replay()
            return result

        return replay
