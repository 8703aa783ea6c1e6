"""Put the lab on a Hugging Face Space."""

import os
import re
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import metadata, requires
from pathlib import Path
from typing import Any, NamedTuple

import cot_core
import cot_ui
from cot_core import InputError, LabError, paths
from cot_core.lessons.course_file import open_course
from cot_ui.cli.terminal import Result, Terminal
from cot_ui.session.hosting import DEPLOYED_COURSE, check_lecturer_password
from cot_ui.session.words import counted

_HARDWARE = {"cpu": "cpu-basic", "zerogpu": "zero-a10g"}
_SECRETS = ("COT_LAB_API_KEY", "COT_LAB_PASSWORD", "COT_LAB_LECTURER_PASSWORD", "HF_TOKEN")
_SENDABLE = re.compile(r"COT_LAB_\w+|HF_TOKEN")
_ZERO_GPU_TORCH = "torch>=2.8,<2.12"
_WHO_MAY_CREATE = (
    "A free account can create only a ZeroGPU Space (--hardware zerogpu), "
    "once its email is verified and it is over 30 days old."
)
_APP = "import sys\n\nfrom cot_ui.cli.main import main\n\nif __name__ == '__main__':\n    sys.exit(main())\n"


class _Space(NamedTuple):
    hardware: str
    public: bool


def deploy(arguments: Namespace, terminal: Terminal) -> Result:
    """Create or update a Hugging Face Space that runs this lab."""
    from huggingface_hub import SpaceHardware

    if not re.fullmatch(r"[\w.-]+/[\w.-]+", arguments.space):
        raise InputError(f"Name the Space as OWNER/NAME, not as “{arguments.space}”.")
    wanted, known = _HARDWARE.get(arguments.hardware, arguments.hardware), [kind.value for kind in SpaceHardware]
    if wanted and wanted not in known:
        raise InputError(f"There is no hardware “{wanted}”. Give cpu, zerogpu, or one of: {', '.join(known)}.")
    if unset := [name for name in arguments.send if not (_SENDABLE.fullmatch(name) and os.environ.get(name))]:
        named = unset[0].partition("=")[0]
        raise InputError(f"--send takes HF_TOKEN or a COT_LAB_ variable that is set here, and {named} is none.")
    sent = {name: os.environ[name] for name in arguments.send}
    check_lecturer_password(sent.get("COT_LAB_LECTURER_PASSWORD", ""), sent.get("COT_LAB_PASSWORD", ""))
    # A bad file would keep the Space from starting.
    course = open_course(arguments.course) if arguments.course else None
    token = "" if arguments.dry_run else _login(sends_token="HF_TOKEN" in sent)
    existing = None if arguments.dry_run else _existing(arguments.space, token)
    hardware = wanted or (existing.hardware if existing else _HARDWARE["cpu"])
    public = existing.public if existing else arguments.public
    if "COT_LAB_API_KEY" in arguments.send and public and "COT_LAB_PASSWORD" not in arguments.send:
        terminal.warn(
            "The Space is public. Unless it has a password, anyone can spend this key up to the cap on calls."
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.stage or Path(scratch)
        files = stage(folder, zero_gpu=hardware.startswith("zero"), course=arguments.course)
        size = sum((folder / file).stat().st_size for file in files) / 1e6
        if not arguments.dry_run:
            terminal.progress(f"Uploading {size:.0f} MB")
            _upload(arguments, token, folder, hardware, existing)
    url, done = f"https://huggingface.co/spaces/{arguments.space}", "Would upload" if arguments.dry_run else "Uploaded"
    text = f"{done} {len(files)} files ({size:.0f} MB) to {url}, on {hardware}."
    text += f" {'A new' if arguments.dry_run else 'The'} Space is {'public' if public else 'private'}."
    text += f" Settings sent: {', '.join(arguments.send)}." if arguments.send else ""
    text += f" It has the course “{course.title}”, with {counted(len(course.lessons), 'lesson')}." if course else ""
    document = {"url": url, "hardware": hardware, "files": files, "sent": arguments.send, "dry_run": arguments.dry_run}
    return Result(document, text)


def stage(folder: Path, *, zero_gpu: bool, course: Path | None = None) -> list[str]:
    """Only the lab's own files, from a checkout or from an installed wheel."""
    core, checkout = Path(cot_core.__file__).parent, paths.ASSETS.parent
    skipped = shutil.ignore_patterns("__pycache__", ".*", "assets")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose another folder.")
        for source in (core, Path(cot_ui.__file__).parent, paths.ASSETS):
            shutil.copytree(source, folder / source.name, ignore=skipped)
        if course:
            shutil.copyfile(course, folder / "assets" / DEPLOYED_COURSE)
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
    # Gradio imports `spaces` on any Space. It is left unpinned, since the hub chooses its version.
    (folder / "requirements.txt").write_text("\n".join([*needed, "spaces"]) + "\n")
    settings = "---".join(readme.split("---")[:2])
    (folder / "README.md").write_text(
        f"{settings}---\n\nCoT Lab: see, test and learn chain-of-thought prompting.\n", "utf-8"
    )
    (folder / "app.py").write_text(_APP)
    (folder / ".gitattributes").write_text(_large_file_rules(folder))
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _large_file_rules(folder: Path) -> str:
    """The hub takes a pushed binary file only through Git LFS. The rules also keep git from changing line ends."""
    binary = {f"*{file.suffix}" if file.suffix else file.name for file in folder.rglob("*") if _is_binary(file)}
    return "* -text\n" + "".join(f"{pattern} filter=lfs diff=lfs merge=lfs -text\n" for pattern in sorted(binary))


def _is_binary(file: Path) -> bool:
    return file.is_file() and b"\0" in file.read_bytes()


def _login(*, sends_token: bool) -> str:
    """A token that is sent need only read, so the one from `hf auth login` deploys in its place."""
    from huggingface_hub import get_token

    sent = os.environ.pop("HF_TOKEN") if sends_token else None
    try:
        token = get_token() or sent
    finally:
        os.environ.update({"HF_TOKEN": sent} if sent else {})
    if not token:
        raise InputError("Log in first, with `hf auth login` and a token that may write.")
    return token


def _existing(space: str, token: str) -> _Space | None:
    with _hub(token) as hub:
        if not hub.repo_exists(space, repo_type="space"):
            return None
        hardware = hub.get_space_runtime(space).requested_hardware or _HARDWARE["cpu"]
        return _Space(getattr(hardware, "value", hardware), not hub.space_info(space).private)


def _upload(arguments: Namespace, token: str, folder: Path, hardware: str, existing: _Space | None) -> None:
    space = arguments.space
    if not existing:
        with _hub(token, _WHO_MAY_CREATE) as hub:
            private = not arguments.public
            hub.create_repo(space, repo_type="space", space_sdk="gradio", space_hardware=hardware, private=private)
    with _hub(token) as hub:
        if existing and existing.hardware != hardware:
            hub.request_space_hardware(space, hardware)
        for name in arguments.send:
            (hub.add_space_secret if name in _SECRETS else hub.add_space_variable)(space, name, os.environ[name])
        outdated = ["cot_core/*", "cot_ui/*", "assets/*"]
        hub.upload_folder(repo_id=space, repo_type="space", folder_path=folder, delete_patterns=outdated)


@contextmanager
def _hub(token: str, if_forbidden: str = "") -> Iterator[Any]:
    from huggingface_hub import HfApi

    try:
        yield HfApi(token=token)
    except Exception as error:
        cause = " ".join(str(error).split())
        for secret in filter(None, (token, *map(os.environ.get, _SECRETS))):
            cause = cause.replace(secret, "[secret]")
        forbidden = getattr(getattr(error, "response", None), "status_code", None) in (402, 403)
        advice = if_forbidden if forbidden else ""
        raise LabError(f"The hub did not take the Space: {cause[:400]} {advice}".strip()) from None
