"""What the host lets visitors do, once the lab can be reached from other machines."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from cot_core import InputError, ModelSpec, paths
from cot_core.lessons.course_file import SUFFIX, open_course
from cot_core.lessons.lesson import Course
from cot_core.models.allowance import Allowance
from cot_core.models.catalog import SUGGESTED_MODELS, VISION_MODELS
from cot_core.models.recorded import PREFIX
from cot_core.models.stored import StoredModel
from cot_core.questions.benchmarks import BENCHMARKS, find_benchmark
from cot_core.questions.picture_loading import MAX_PICTURES
from cot_core.runs.engines import engine_variant
from cot_core.store.database import Database
from cot_core.store.packs import recorded_replies
from cot_core.training.distillation import trained_students
from cot_ui.settings import ModelSettings

DEPLOYED_COURSE = f"course{SUFFIX}"  # where `cot-lab deploy` puts one, among the assets
MOST_PICTURES_WHEN_SHARED = 200  # its visitors share its memory and its one vision model
_SHORTEST_PASSWORD = 8


@dataclass(frozen=True)
class Hosting:
    """`models` may be run here, and `servers` may be used with a visitor's own key.

    Every visitor gets the `course`. With a `lecturer_password`, they are a class.
    """

    host: ModelSettings
    shared: bool = False
    models: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    calls_per_visitor: int = 1000
    calls_in_all: int = 10_000
    hours_kept: int = 12
    password: str = field(default="", repr=False)
    lecturer_password: str = field(default="", repr=False)
    course: Course | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_lecturer_password(self.lecturer_password, self.password)

    @classmethod
    def from_environment(cls, host: ModelSettings, *, shared: bool, course: Path | None = None) -> "Hosting":
        if not course and (paths.ASSETS / DEPLOYED_COURSE).exists():
            course = paths.ASSETS / DEPLOYED_COURSE
        return cls(
            host,
            shared,
            _listed("COT_LAB_ALLOWED_MODELS"),
            tuple(url.rstrip("/") for url in _listed("COT_LAB_ALLOWED_SERVERS")),
            _count("COT_LAB_CALLS_PER_VISITOR", cls.calls_per_visitor),
            _count("COT_LAB_CALLS_IN_ALL", cls.calls_in_all),
            _count("COT_LAB_HOURS_KEPT", cls.hours_kept),
            os.environ.get("COT_LAB_PASSWORD", ""),
            os.environ.get("COT_LAB_LECTURER_PASSWORD", ""),
            open_course(course) if course else None,
        )

    @property
    def local_models(self) -> list[str]:
        return list(self.models) if self.shared else [*SUGGESTED_MODELS, *trained_students()]

    @property
    def vision_models(self) -> list[ModelSpec]:
        """Anyone may use these."""
        return list(dict.fromkeys([*map(ModelSpec, VISION_MODELS), engine_variant("fusion").model]))

    @property
    def models_on_offer(self) -> list[ModelSpec]:
        """Those that need no choice of the visitor's."""
        recordings = (ModelSpec(f"{PREFIX}{name}") for name in BENCHMARKS)
        return [self.host.spec, *map(ModelSpec, self.local_models), *self.vision_models, *recordings]

    @property
    def most_pictures(self) -> int:
        """In one set of questions."""
        return MOST_PICTURES_WHEN_SHARED if self.shared else MAX_PICTURES

    def open_model(
        self, spec: ModelSpec, database: Database, visitor: str, *, reuse: bool, key: str | None = None
    ) -> StoredModel:
        """With the visitor's own `key`, or with the host's and under its caps."""
        hosts_key = self.key_for(self.permit(spec))
        model = spec.open(hosts_key if hosts_key and self.shared else key or hosts_key, cache=reuse)
        model = model.with_recording(recorded_replies(spec)) if reuse else model
        return model.within(*self.allowances(database, visitor)) if hosts_key else model

    def allowances(self, database: Database, visitor: str) -> tuple[Allowance, ...]:
        """For one visitor's use of the host's key."""
        if not self.shared:
            return ()
        own = f"The host allows each visitor {self.calls_per_visitor:,} model calls, and yours are used up."
        in_all = f"The host allows {self.calls_in_all:,} model calls in all, and they are used up."
        return (
            _StoredAllowance(database, visitor, self.calls_per_visitor, own),
            _StoredAllowance(database, "everyone", self.calls_in_all, in_all),
        )

    def key_for(self, model: ModelSpec) -> str:
        """The host's key, where it may go. On a shared lab that is the host's own model, with its limit on tokens."""
        is_hosts = model == self.host.spec if self.shared else model.base_url == self.host.spec.base_url
        return self.host.api_key if is_hosts and model.base_url else ""

    def permit(self, model: ModelSpec) -> ModelSpec:
        """Every model that a visitor uses comes through here, from the page or past it."""
        if not self.shared or model in (self.host.spec, *self.vision_models):
            return model
        if model.base_url:
            if model.base_url not in self.servers:
                raise InputError("The host does not allow that server.")
        elif model.name.startswith(PREFIX):
            find_benchmark(model.name.removeprefix(PREFIX))
        elif model.name not in self.models or model.max_tokens:
            raise InputError("The host does not allow that model.")
        return model


class _StoredAllowance(Allowance):
    def __init__(self, database: Database, name: str, calls: int, refusal: str) -> None:
        super().__init__(calls, f"{refusal} Recorded and cached replies still work.")
        self._database, self._name = database, name

    @property
    def spent(self) -> int:
        return sum(calls for (calls,) in self._database.read("SELECT calls FROM spending WHERE name = ?", self._name))

    def spend(self) -> None:
        statement = "INSERT INTO spending VALUES (?, 1) ON CONFLICT DO UPDATE SET calls = calls + 1"
        self._database.write(statement, self._name)


def check_lecturer_password(password: str, students: str) -> None:
    if password and (len(password) < _SHORTEST_PASSWORD or password == students):
        raise InputError(
            f"COT_LAB_LECTURER_PASSWORD needs at least {_SHORTEST_PASSWORD} characters, and must differ from "
            "COT_LAB_PASSWORD, which the students know."
        )


def _listed(variable: str) -> tuple[str, ...]:
    return tuple(os.environ.get(variable, "").replace(",", " ").split())


def _count(variable: str, usual: int) -> int:
    given = os.environ.get(variable, "").strip() or str(usual)
    if not given.isdecimal():
        raise InputError(f"{variable} must be a whole number, not “{given}”.")
    return int(given)
