"""The commands and their flags."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from decimal import Decimal
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from cot_core.clustering.atlas import DEFAULT_K, DEFAULT_SEED
from cot_core.clustering.embedding import ENCODERS
from cot_core.methods.settings import COUNTS, MethodSettings
from cot_core.models.catalog import DEFAULT_MODEL
from cot_core.models.fusion.design import ORDERS
from cot_core.models.local.placement import DEVICES
from cot_core.optimize.search import DEFAULT_BUDGET
from cot_core.questions.question import ANSWER_TYPES
from cot_core.questions.samples import SAMPLES
from cot_core.runs.engines import ENGINES
from cot_core.runs.spec import WAYS
from cot_core.store.prompt_file import SUFFIX
from cot_core.studies.conducting import DEFAULT_CAP, STUDIES
from cot_core.training.distillation import STUDENT
from cot_core.training.plan import PRESETS
from cot_ui.cli import chains, commands, deploying, exporting, multimodal, packs, prompts, reading, runs, studies


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="cot-lab",
        description="See, test and learn chain-of-thought prompting. With no command, serve the page.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=_version())
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="the port to listen on (default: 7860, or the next free one)")
    parser.add_argument("--open", action="store_true", help="open the page in a browser")
    parser.add_argument("--course", type=Path, metavar="FILE", help="give every visitor this course's lessons")
    parser.add_argument("--json", action="store_true", help=SUPPRESS)
    _model_flags(parser)
    _plugin_flag(parser)
    parser.set_defaults(command=commands.serve, model=None, base_url=None, no_cache=False, max_tokens=None)
    group = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(command: Callable[..., object], *flags: Callable[[ArgumentParser], None]) -> ArgumentParser:
        name = command.__name__.replace("_", "-")
        sub = group.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON document")
        sub.set_defaults(command=command)
        _plugin_flag(sub)
        for add_flags in flags:
            add_flags(sub)
        return sub

    add(reading.questions, _question_flags)
    add(reading.score).add_argument(
        "file", type=Path, help="a JSON Lines file with the fields output, gold, answer_type and choices"
    )

    demos = add(commands.demos, _question_flags, _demo_flags, _recording_flags)
    demos.add_argument(
        "--accept-best", action="store_true", help="if no candidate of a cluster passes the rules, take its best one"
    )
    demos.add_argument(
        "--export", type=Path, metavar="FILE", help="save the demonstrations in the Auto-CoT authors' format"
    )

    compare = add(runs.compare, _question_flags, _demo_flags, _method_flags, _marking_flags, _recording_flags)
    _export_flags(compare)
    _rows_flag(compare)
    compare.add_argument(
        "--methods",
        default="auto,retrieval,random",
        help="the methods to compare, separated by commas (default: %(default)s)",
    )
    compare.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help="answer only the first N questions; demonstrations still come from the whole set",
    )
    compare.add_argument("--shuffle", action="store_true", help="pick those N questions at random")
    compare.add_argument("--demos", type=Path, metavar="FILE", help="read Auto-CoT's demonstrations from this file")
    compare.add_argument("--pool", metavar="FILE", help="take the demonstrations from this file of questions")
    compare.add_argument(
        "--test-size", type=int, metavar="N", help="answer N questions, and take the demonstrations from the others"
    )

    add(runs.run, _run_flags, _export_flags, _rows_flag, _marking_flags, _key_flags, _model_flags)
    add(runs.runs, _stored_run_flags, _rows_flag)
    add(prompts.optimize, _question_flags, _search_flags, _marking_flags, _key_flags, _model_flags)
    add(prompts.ask, _prompt_flag, _question_flags, _key_flags, _model_flags)

    add(commands.generate, _model_flags).add_argument("file", type=Path, help="a JSON Lines file with the field prompt")
    add(chains.check).add_argument(
        "file", type=Path, help="a JSON Lines file with the field output, and optionally question"
    )
    trace = add(chains.trace, _model_flags)
    trace.add_argument("--question", required=True, metavar="TEXT", help="the question")
    trace.add_argument("--rationale", metavar="TEXT", help="the steps to check (default: the model writes them)")
    trace.add_argument(
        "--answer-type", choices=ANSWER_TYPES, help="the type of the answer (default: recognised from the question)"
    )
    add(commands.methods)
    add(studies.replay).add_argument("log", help="one of Kojima et al.'s log files, or gpt3:BENCHMARK[:zero-shot]")
    add(studies.study, _study_flags, _question_flags, _demo_flags, _method_flags, _marking_flags, _recording_flags)
    add(studies.distill, _question_flags, _student_flags, _recording_flags)

    see = add(multimodal.see, _engine_flags, _model_flags)
    see.add_argument("image", type=Path, help="the file of the picture")
    see.add_argument("--question", required=True, help="the question about the picture")
    see.add_argument("--choice", action="append", default=[], help="one of the options; repeat the flag for each")
    see.add_argument("--context", default="", help="a hint or a passage that goes with the question")
    see.add_argument("--rationale", help="skip stage 1, and infer the answer from this")

    see_eval = add(multimodal.see_eval, _folder_flags, _engine_flags, _model_flags)
    see_eval.add_argument("--split", required=True, metavar="NAME", help="the split to score, such as val or test")
    see_eval.add_argument(
        "--shuffle-images", action="store_true", help="give each question the image of another question"
    )

    see_run = add(multimodal.see_run, _engine_flags, _model_flags)
    see_run.add_argument("path", help="a sheet that names the pictures, a folder or .zip, or sample:drawn")
    see_run.add_argument(
        "--ways", default=",".join(WAYS), help="how the pictures are shown, separated by commas (default: %(default)s)"
    )
    see_run.add_argument("--split", metavar="NAME", help="the split to read, if the folder has several (default: test)")
    see_run.add_argument("--limit", type=int, metavar="N", help="take the first N questions")

    add(multimodal.train, _folder_flags, _training_flags, _device_flag)

    export = add(exporting.export)
    export.add_argument("file", type=Path, help="an experiment that the page saved")
    export.add_argument(
        "--to", type=Path, required=True, metavar="FILE", help="the file to write; its ending chooses the format"
    )

    add(deploying.deploy, _space_flags)

    add(packs.record, _record_flags, _key_flags, _model_flags)
    add(packs.packs).add_argument("--add", type=Path, metavar="FILE", help="copy this pack into the lab's folder")
    return parser


def _plugin_flag(parser: ArgumentParser) -> None:
    help_text = "a .py file or a module with methods of your own"
    parser.add_argument("--plugin", action="append", default=SUPPRESS, metavar="FILE", help=help_text)


def _question_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", help=f"a file of questions, benchmark:NAME, or sample:NAME ({', '.join(SAMPLES)})")
    parser.add_argument(
        "--answer-type",
        choices=ANSWER_TYPES,
        help="the type of the answers (default: recognised from the gold answers)",
    )
    parser.add_argument("--instruction", metavar="TEXT", help="what the model is told before the questions")
    parser.add_argument(
        "--labels",
        metavar="A,B,C",
        help="the only possible answers, or '' for open answers (default: recognised from the gold answers)",
    )
    parser.add_argument("--question-column", metavar="NAME", help="the column of the questions (default: recognised)")
    parser.add_argument("--gold-column", metavar="NAME", help="the column of the correct answers (default: recognised)")
    parser.add_argument(
        "--header-row",
        type=int,
        metavar="N",
        help="the row with the column names, counted from 1, or 0 if there is none (default: guessed)",
    )


def _demo_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--k", type=int, default=DEFAULT_K, help="the number of clusters, and of demonstrations (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=int, default=DEFAULT_SEED, help="the seed of every random choice (default: %(default)s)"
    )
    parser.add_argument(
        "--encoder",
        choices=("auto", *ENCODERS),
        default="auto",
        help="the sentence encoder for clustering (default: chosen by the questions' language)",
    )
    parser.add_argument("--max-words", type=int, metavar="N", help="the most words in a demonstration's question")
    parser.add_argument("--max-lines", type=int, metavar="N", help="the most lines in a demonstration's rationale")
    parser.add_argument("--max-tries", type=int, metavar="N", help="the most rationales to try in one cluster")


def _method_flags(parser: ArgumentParser) -> None:
    flags, usual = parser.add_argument_group("methods"), MethodSettings()
    for name, (title, _, _) in COUNTS.items():
        flag = f"--{name.replace('_', '-')}"
        flags.add_argument(
            flag, type=int, metavar="N", default=getattr(usual, name), help=f"{title} (default: %(default)s)"
        )
    flags.add_argument(
        "--temperature",
        type=float,
        default=usual.temperature,
        help="the temperature of sampled chains (default: %(default)s)",
    )
    flags.add_argument(
        "--base",
        metavar="METHOD",
        default=usual.base,
        help="the method that Self-Consistency samples (default: %(default)s)",
    )
    flags.add_argument(
        "--written", type=Path, metavar="FILE", help="a file of demonstrations for Few-Shot and Manual-CoT"
    )


def _tolerance_flag(parser: Any) -> None:
    parser.add_argument(
        "--tolerance",
        type=_share,
        metavar="SHARE",
        help="count a number as right if it is this close to the gold answer, such as 0.05 or 5%%",
    )


def _share(text: str) -> float:
    try:
        return float(Decimal(text.strip().removesuffix("%")) / (100 if "%" in text else 1))
    except (ArithmeticError, ValueError):
        raise ArgumentTypeError(f"“{text}” is not a share, such as 0.05 or 5%") from None


def _marking_flags(parser: ArgumentParser) -> None:
    _tolerance_flag(flags := parser.add_argument_group("marking"))
    flags.add_argument(
        "--judge", metavar="MODEL", help="a model that decides on open answers that do not match the gold answer"
    )
    flags.add_argument("--judge-base-url", metavar="URL", help="the judge's server (default: the same as --base-url)")


def _run_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "spec",
        type=Path,
        nargs="?",
        help="a TOML file that describes the run; with --resume, its variants are added to the run",
    )
    parser.add_argument("--resume", metavar="ID", help="continue a stored run, and retry its failed answers")
    parser.add_argument("--limit", type=int, metavar="N", help="answer N questions, whatever the spec says")
    parser.add_argument("--name", default="", help="what to call the run")
    parser.add_argument("--dry-run", action="store_true", help="count the model calls without making them")


def _search_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="PROMPT", help=f"the file for the best prompt (NAME{SUFFIX})"
    )
    parser.add_argument(
        "--test", metavar="FILE", help="the questions on which the winner is scored (default: some are set aside)"
    )
    parser.add_argument(
        "--budget",
        type=int,
        metavar="CALLS",
        default=DEFAULT_BUDGET,
        help="the most model calls, including those of the test (default: %(default)s)",
    )
    parser.add_argument(
        "--candidates", type=Path, metavar="SPEC", help="a spec file with prompts of your own to try as well"
    )
    parser.add_argument(
        "--price", nargs="+", metavar="N", help="the prices of a million input tokens and of a million output tokens"
    )
    parser.add_argument(
        "--seed", type=int, default=DEFAULT_SEED, help="the seed of every random choice (default: %(default)s)"
    )


def _prompt_flag(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", type=Path, help="a prompt that `optimize`, `runs --save-prompt` or the page saved")


def _key_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--key",
        action="append",
        default=[],
        metavar="URL=VARIABLE",
        help="the environment variable that holds a server's API key",
    )


def _record_flags(parser: ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, nargs="*", help="a TOML file for each run")
    parser.add_argument(
        "--table",
        action="store_true",
        help="record the Auto-CoT paper's table, keeping only the questions' ids and marks",
    )
    parser.add_argument(
        "--to",
        type=Path,
        metavar="FILE",
        help="the pack to write (default: in the lab's folder of packs, named after the spec)",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="answer N questions, whatever the specs say")


def _stored_run_flags(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="the run to show (default: list all runs)")
    parser.add_argument("--against", metavar="ID", help="compare it with another run, on the questions that both have")
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--rename", metavar="NAME", help="give the run this name")
    actions.add_argument("--delete", action="store_true", help="delete the run")
    actions.add_argument(
        "--template",
        nargs="?",
        const="",
        metavar="VARIANT",
        help="print a variant's prompt as a script (default: the best variant)",
    )
    actions.add_argument(
        "--save-prompt", type=Path, metavar="FILE", help="save a variant's prompt, for `ask` and load_prompt"
    )
    parser.add_argument(
        "--variant", metavar="NAME", help="the variant that --save-prompt saves (default: the best one)"
    )
    _export_flags(actions)


def _export_flags(parser: Any) -> None:
    parser.add_argument("--to", type=Path, metavar="FILE", help="export the result as .csv, .xlsx, .tex or .svg")


def _rows_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        choices=("answers", "scores"),
        help="what the rows of a .csv hold (default: answers for a run, scores for a study)",
    )


def _count_or_all(text: str) -> int | str:
    try:
        return text if text == "all" else int(text)
    except ValueError:
        raise ArgumentTypeError(f"“{text}” is not a number, or all") from None


def _study_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=STUDIES, help="the study to run")
    parser.add_argument(
        "--limit", type=_count_or_all, metavar="N", help="the number of questions under each condition, or `all`"
    )
    parser.add_argument(
        "--seeds", type=int, metavar="N", default=1, help="repeat the study with N seeds, counting up from --seed"
    )
    parser.add_argument(
        "--max-calls",
        type=int,
        metavar="N",
        default=DEFAULT_CAP,
        help="stop after N new model calls (default: %(default)s)",
    )
    parser.add_argument("--dry-run", action="store_true", help="count the model calls without making them")
    parser.add_argument("--to", type=Path, metavar="FILE", help="export the result as .csv, .xlsx, .tex, .svg or .html")
    _rows_flag(parser)
    parser.add_argument("--methods", help="the methods of the study `reasoning` (default: the paper's six)")
    parser.add_argument(
        "--also", metavar="NAMES", default="", help="more samples or benchmarks for the study `reasoning`, or `all`"
    )


def _student_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--student", metavar="NAME", default=STUDENT, help="the model to train (default: %(default)s)")
    parser.add_argument(
        "--samples",
        type=int,
        metavar="N",
        default=1,
        help="the teacher's chains for each question (default: 1, its likeliest)",
    )
    parser.add_argument(
        "--epochs", type=int, metavar="N", default=2, help="the number of epochs (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="the seed of every random choice (default: %(default)s)")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="the folder for the students (default: in the lab's data folder)"
    )


def _recording_flags(parser: ArgumentParser) -> None:
    _model_flags(parser)
    parser.add_argument(
        "--recording", metavar="LOG", help="use GPT-3's recorded replies as the model: a log file, or gpt3:BENCHMARK"
    )


def _space_flags(parser: ArgumentParser) -> None:
    parser.add_argument("space", metavar="OWNER/NAME", help="the Space to create or update")
    parser.add_argument(
        "--hardware", help="cpu, zerogpu, or a paid kind such as t4-small (default: unchanged, or cpu for a new Space)"
    )
    parser.add_argument("--public", action="store_true", help="make a new Space public (default: only you can open it)")
    parser.add_argument(
        "--send",
        action="append",
        default=[],
        metavar="VARIABLE",
        help="copy HF_TOKEN or a COT_LAB_ variable from this shell to the Space",
    )
    parser.add_argument(
        "--course", type=Path, metavar="FILE", default=SUPPRESS, help="give the Space's visitors this course's lessons"
    )
    parser.add_argument("--stage", type=Path, metavar="FOLDER", help="keep a copy of the uploaded files")
    parser.add_argument("--dry-run", action="store_true", help="say what would be done, without contacting the hub")


def _engine_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", help=f"one of {', '.join(ENGINES)} (default: vlm; fusion with --weights)")
    parser.add_argument(
        "--weights",
        metavar="NAME",
        help="the folder or hub name of a fusion model that you or the paper's authors trained",
    )


def _folder_flags(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the folder that holds problems.json")
    parser.add_argument("--limit", type=int, metavar="N", help="take the first N questions of a split")
    parser.add_argument("--seed", type=int, default=0, help="the seed of every random choice (default: %(default)s)")


def _training_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="the folder for the model (default: in the lab's data folder)"
    )
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        default="small",
        help="the size of the model and its training (default: %(default)s)",
    )
    parser.add_argument(
        "--split",
        action="append",
        metavar="NAME",
        help="a split to train on; repeat the flag for each (default: train)",
    )
    parser.add_argument(
        "--also",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="another folder of questions to train on",
    )
    parser.add_argument("--epochs", type=int, metavar="N", help="the number of epochs for each stage")
    parser.add_argument("--batch", type=int, metavar="N", help="the number of questions in a step, over all devices")
    parser.add_argument("--text-model", metavar="NAME", help="use this T5 model in place of the preset's")
    parser.add_argument(
        "--vision-model", metavar="NAME", help="use this ViT, DINOv2 or SigLIP model in place of the preset's"
    )
    ablations = parser.add_argument_group("the paper's ablations")
    ablations.add_argument("--no-vision", action="store_true", help="train without the images")
    ablations.add_argument("--captions", action="store_true", help="train on captions in place of the images")
    ablations.add_argument("--one-stage", choices=ORDERS[1:], help="train a single model, which writes this")


def _model_flags(parser: ArgumentParser) -> None:
    # No defaults here: a command's would overwrite a flag that was given before the command.
    flags = parser.add_argument_group("model", argument_default=SUPPRESS)
    flags.add_argument(
        "--model",
        metavar="NAME",
        help=f"a Hugging Face name, a folder, or a model on the server (default: {DEFAULT_MODEL})",
    )
    flags.add_argument(
        "--base-url",
        metavar="URL",
        help="the address of an OpenAI-compatible server; its key is read from COT_LAB_API_KEY",
    )
    flags.add_argument("--max-tokens", type=int, metavar="N", help="the most tokens for one reply")
    flags.add_argument("--no-cache", action="store_true", help="neither read nor write the reply cache")
    _device_flag(flags)


def _device_flag(parser: Any) -> None:
    parser.add_argument(
        "--device", choices=DEVICES, default=SUPPRESS, help="where models run (default: auto, a GPU if there is one)"
    )


def _version() -> str:
    try:
        return f"cot-lab {version('cot-lab')}"
    except PackageNotFoundError:
        return "cot-lab (not installed)"
