"""What the host lets visitors do, once the lab can be reached from other machines."""

import os
from dataclasses import dataclass, field, replace

from cot_core import InputError
from cot_core.models.allowance import Allowance
from cot_core.models.recorded import PREFIX
from cot_core.questions.benchmarks import find_benchmark
from cot_ui.settings import ModelSettings


@dataclass
class Hosting:
    """`models` may be run here, and `servers` may be used with a visitor's own key."""

    host: ModelSettings
    shared: bool = False
    models: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    calls_per_visitor: int = 1000
    calls_in_all: int = 10_000
    password: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        spent = f"The host allows {self.calls_in_all:,} model calls in all, and they are used up."
        self._in_all = Allowance(self.calls_in_all, f"{spent} Recorded and cached replies still work.")

    @classmethod
    def from_environment(cls, host: ModelSettings, *, shared: bool) -> "Hosting":
        return cls(
            host,
            shared,
            _listed("COT_LAB_ALLOWED_MODELS"),
            tuple(url.rstrip("/") for url in _listed("COT_LAB_ALLOWED_SERVERS")),
            _count("COT_LAB_CALLS_PER_VISITOR", cls.calls_per_visitor),
            _count("COT_LAB_CALLS_IN_ALL", cls.calls_in_all),
            os.environ.get("COT_LAB_PASSWORD", ""),
        )

    def allowances(self) -> tuple[Allowance, ...]:
        """For one visitor's use of the host's key."""
        spent = f"The host allows each visitor {self.calls_per_visitor:,} model calls, and yours are used up."
        own = Allowance(self.calls_per_visitor, f"{spent} Recorded and cached replies still work.")
        return (own, self._in_all) if self.shared else ()

    def pays_for(self, settings: ModelSettings) -> bool:
        return bool(settings.api_key) and settings.api_key == self.host.api_key

    def permit(self, wish: ModelSettings) -> ModelSettings:
        """The settings that a visitor gets. Every choice comes through here, from the page or past it."""
        if not self.shared:
            is_hosts = wish.base_url and wish.base_url.rstrip("/") == self.host.base_url.rstrip("/")
            return replace(wish, api_key=self.host.api_key) if is_hosts and not wish.api_key else wish
        if wish.base_url:
            if wish.base_url.rstrip("/") not in self.servers:
                raise InputError("The host does not allow that server.")
            return wish
        if wish.name.startswith(PREFIX):
            find_benchmark(wish.name.removeprefix(PREFIX))
        elif wish.name not in self.models:
            raise InputError("The host does not allow that model.")
        return replace(wish, max_tokens=None)


def _listed(variable: str) -> tuple[str, ...]:
    return tuple(os.environ.get(variable, "").replace(",", " ").split())


def _count(variable: str, usual: int) -> int:
    given = os.environ.get(variable, "").strip() or str(usual)
    if not given.isdecimal():
        raise InputError(f"{variable} must be a whole number, not “{given}”.")
    return int(given)
