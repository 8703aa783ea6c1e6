"""Put the lab on a Hugging Face Space."""

import os
import re
import shutil
import tempfile
from argparse import Namespace
from importlib.metadata import metadata, requires
from pathlib import Path

import cot_core
import cot_ui
from cot_core import InputError, LabError, paths
from cot_ui.cli.terminal import Result, Terminal

_HARDWARE = {"cpu": "cpu-basic", "zerogpu": "zero-a10g"}
_SECRETS = ("COT_LAB_API_KEY", "COT_LAB_PASSWORD")
_ZERO_GPU_TORCH = "torch>=2.8,<2.12"
_APP = "import sys\n\nfrom cot_ui.cli.main import main\n\nif __name__ == '__main__':\n    sys.exit(main())\n"


def deploy(arguments: Namespace, terminal: Terminal) -> Result:
    """Create or update a Hugging Face Space that runs this lab."""
    from huggingface_hub import SpaceHardware

    if not re.fullmatch(r"[\w.-]+/[\w.-]+", arguments.space):
        raise InputError(f"Name the Space as OWNER/NAME, not as “{arguments.space}”.")
    hardware, known = _HARDWARE.get(arguments.hardware, arguments.hardware), [kind.value for kind in SpaceHardware]
    if hardware not in known:
        raise InputError(f"There is no hardware “{hardware}”. Give cpu, zerogpu, or one of: {', '.join(known)}.")
    if unset := [name for name in arguments.send if not (name.startswith("COT_LAB_") and os.environ.get(name))]:
        raise InputError(
            f"--send takes a COT_LAB_ variable that is set here, and {unset[0].partition('=')[0]} is none."
        )
    if "COT_LAB_API_KEY" in arguments.send and arguments.public and "COT_LAB_PASSWORD" not in arguments.send:
        terminal.warn("Anyone can spend this key, up to the cap on calls. Send COT_LAB_PASSWORD too.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.stage or Path(scratch)
        files = stage(folder, zero_gpu=hardware == _HARDWARE["zerogpu"])
        size = sum((folder / file).stat().st_size for file in files) / 1e6
        if not arguments.dry_run:
            terminal.progress(f"Uploading {size:.0f} MB")
            _upload(arguments, folder, hardware)
    url, done = f"https://huggingface.co/spaces/{arguments.space}", "Would upload" if arguments.dry_run else "Uploaded"
    text = f"{done} {len(files)} files ({size:.0f} MB) to {url}, on {hardware}."
    text += f" A new Space is {'public' if arguments.public else 'private'}."
    text += f" Settings sent: {', '.join(arguments.send)}." if arguments.send else ""
    document = {"url": url, "hardware": hardware, "files": files, "sent": arguments.send, "dry_run": arguments.dry_run}
    return Result(document, text)


def stage(folder: Path, *, zero_gpu: bool) -> list[str]:
    """Only the lab's own files, from a checkout or from an installed wheel."""
    core, checkout = Path(cot_core.__file__).parent, paths.ASSETS.parent
    skipped = shutil.ignore_patterns("__pycache__", ".*", "assets")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose another folder.")
        for source in (core, Path(cot_ui.__file__).parent, paths.ASSETS):
            shutil.copytree(source, folder / source.name, ignore=skipped)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if checkout == core:
        needed = [line for line in requires("cot-lab") or () if "extra ==" not in line]
        readme = metadata("cot-lab")["Description"]
    else:
        needed, readme = (
            (checkout / "requirements.txt").read_text().splitlines(),
            (checkout / "README.md").read_text("utf-8"),
        )
    if zero_gpu:
        needed = [_ZERO_GPU_TORCH if re.match(r"torch\b", line) else line for line in needed]
    (folder / "requirements.txt").write_text("\n".join(needed) + "\n")
    settings = "---".join(readme.split("---")[:2])
    (folder / "README.md").write_text(
        f"{settings}---\n\nCoT Lab: see, test and learn chain-of-thought prompting.\n", "utf-8"
    )
    (folder / "app.py").write_text(_APP)
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _upload(arguments: Namespace, folder: Path, hardware: str) -> None:
    from huggingface_hub import HfApi, SpaceHardware, get_token

    if not get_token():
        raise InputError("Log in first, with `hf auth login` and a token that may write.")
    hub, space, kind = HfApi(), arguments.space, SpaceHardware(hardware)
    try:
        if not hub.repo_exists(space, repo_type="space"):
            hub.create_repo(
                space, repo_type="space", space_sdk="gradio", space_hardware=kind, private=not arguments.public
            )
        elif hub.get_space_runtime(space).requested_hardware != hardware:
            hub.request_space_hardware(space, kind)
        for name in arguments.send:
            (hub.add_space_secret if name in _SECRETS else hub.add_space_variable)(space, name, os.environ[name])
        outdated = ["cot_core/*", "cot_ui/*", "assets/*"]
        hub.upload_folder(repo_id=space, repo_type="space", folder_path=folder, delete_patterns=outdated)
    except Exception as error:
        cause = " ".join(str(error).split())
        for secret in filter(None, map(os.environ.get, _SECRETS)):
            cause = cause.replace(secret, "[secret]")
        raise LabError(f"The hub did not take the Space: {cause[:400]}") from None
