"""Record a step's kernels once, and start them all with one call from then on.

Started one by one from Python, a small model's kernels keep a fast card waiting most of the time.
"""

from collections.abc import Callable

import numpy as np
import torch

Step = Callable[[torch.Tensor], torch.Tensor]


class CudaGraphs:
    """`step` gets whole numbers on the card. It must not wait for the card, and all memory that it uses must stay."""

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device = step, device
        self._graphs: dict[tuple[int, ...], tuple[torch.Tensor, Callable[[], torch.Tensor]]] = {}
        self._recorder = _Recorder()

    def __call__(self, numbers: np.ndarray) -> torch.Tensor:
        """Each shape has its own graph. The result holds until the next call."""
        if numbers.shape not in self._graphs:
            given = torch.from_numpy(numbers).to(self._device)
            self._graphs[numbers.shape] = given, self._recorder.record(self._step, given)
        given, replay = self._graphs[numbers.shape]
        given.copy_(torch.from_numpy(numbers))
        return replay()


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
