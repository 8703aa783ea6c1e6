"""Run by test_deploying.py in a staged Space: what the lab does on ZeroGPU before and between the forks.

The real `spaces` stands in for CUDA in the main thread, and raises an error where CUDA would be started.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from PIL import Image

import cot_core
import cot_ui.cli.main  # noqa: F401
from cot_core.clustering.embedding import embed
from cot_core.models.local.kernels import missing_kernels
from cot_core.models.local.zero_gpu_start import start_zero_gpu

missing_kernels()
early = "torch" in sys.modules
torch = import_module("torch")
if not torch.version.cuda:  # `spaces` expects these of a CUDA build
    torch.version.cuda, torch._C._cuda_init, torch.cuda._is_in_bad_fork = "12.8", None, bool
hosts, visitors = sys.argv[1:]
start_zero_gpu(cot_core.ModelSpec(hosts))
model = cot_core.open_model(hosts)
model.fingerprint()


def on_the_cpu():
    from cot_core.training.loop import new_accelerator

    embed([cot_core.Question("", "Ready?")], encoder="english")
    cot_core.generate(["Hi"], cot_core.open_model(visitors), max_tokens=1)
    cot_core.see(Image.new("RGB", (64, 64)), "Which?", ["one", "two"], rationale="It is one.")
    return new_accelerator().device.type


with ThreadPoolExecutor() as pool:  # as in the page
    training = pool.submit(on_the_cpu).result()
cuda = torch.cuda
found = {"torch came first": early, "CUDA claimed": cuda.is_available(), "CUDA started": cuda.is_initialized()}
print(json.dumps(found | {"host's model": model._model._network.device.type, "training": training}))
