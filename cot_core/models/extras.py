"""The libraries that only the authors' first release and some vision-language models need."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cot_core.errors import ModelError


def needs_extra(model: object, library: str) -> ModelError:
    return ModelError(
        f"{model} needs {library}, from the lab's “official” extra (cot-lab[official]). "
        'In the checkout, run python3 scripts/start.py --extras, or in your own environment: pip install ".[official]"'
    )


def open_tokenizer(folder: Path) -> Any:
    """Given no vocabulary that it can read, transformers may make an empty one."""
    from transformers import AutoTokenizer

    if not (folder / "tokenizer.json").is_file():
        if not (folder / "spiece.model").is_file():
            raise ModelError(f"{folder} has no tokenizer: neither tokenizer.json nor spiece.model.")
        if not all(map(find_spec, ("sentencepiece", "google", "google.protobuf"))):
            raise needs_extra(folder, "sentencepiece and protobuf")
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
