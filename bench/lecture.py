"""A lecturer takes a hundred students through three lessons, against one lab on loopback.

    python bench/lecture.py [STUDENTS]

Students act as the page does: each holds a request open for changes, and a click is answered once its views have come.
They all click within five seconds of each other. The lab's folder is empty and it is offline, so no model can load.
"""

import asyncio
import random
import secrets
import sqlite3
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import closing

import httpx
from labs import new_lab

LESSONS = ("steps", "similarity", "voting")
SECONDS_TO_CLICK = 5
PASSWORD = secrets.token_hex(8)
waits: dict[str, list[float]] = defaultdict(list)


class Visitor:
    """As a proxy would pass them on, so that each has a session of their own."""

    def __init__(self, url: str) -> None:
        headers = {"X-Lab-Ticket": secrets.token_hex(16), "X-Forwarded-For": "192.0.2.1"}
        # The lab closes a connection that is idle for 5 s. A browser would try again, and httpx does not.
        limits = httpx.Limits(keepalive_expiry=2)
        self.http = httpx.AsyncClient(base_url=url, headers=headers, timeout=300, trust_env=False, limits=limits)
        self.views: dict[str, tuple[str, str]] = {}
        self._revision, self._drawn = 0, asyncio.Condition()
        self._following: asyncio.Task[None] | None = None

    async def click(self, action: str, drafts: dict[str, str] | None = None, **data: str) -> None:
        reply = await self.http.post("lab/command", json={"action": action, "data": data, "drafts": drafts or {}})
        revision = reply.raise_for_status().json()["revision"]
        self._following = self._following or asyncio.create_task(self._follow())
        await self._until(lambda: self._revision >= revision)
        assert "notice error" not in self.views["alerts"][1], self.views["alerts"][1]

    async def sees(self, view: str, text: str) -> None:
        await self._until(lambda: text in self.views[view][1])

    async def _until(self, is_so: Callable[[], bool]) -> None:
        async with asyncio.timeout(300), self._drawn:
            await self._drawn.wait_for(is_so)

    async def _follow(self) -> None:
        while True:
            digests = {name: digest for name, (digest, _) in self.views.items()}
            asked = {"tab": "questions", "revision": self._revision, "digests": digests}
            answer = (await self.http.post("lab/views", json=asked)).raise_for_status().json()
            async with self._drawn:
                self._revision, self.views = answer["revision"], self.views | answer["views"]
                self._drawn.notify_all()


async def everyone(
    step: str, students: list[Visitor], act: Callable[[Visitor], Awaitable[None]], spread: float
) -> None:
    async def one(student: Visitor, delay: float) -> None:
        await asyncio.sleep(delay)
        started = time.perf_counter()
        await act(student)
        waits[step].append(time.perf_counter() - started)

    await asyncio.gather(*(one(student, random.uniform(0, spread)) for student in students))


async def teach(lecturer: Visitor, students: list[Visitor], name: str) -> None:
    await lecturer.click("ask-class", lesson=name)
    await everyone("Open a lesson", students, lambda s: s.click("open-lesson", lesson=name), SECONDS_TO_CLICK)
    await everyone("Predict", students, lambda s: s.click("predict", choice=random.choice("012")), SECONDS_TO_CLICK)
    await lecturer.sees("lesson", f"<b>{len(students)} predictions</b>")
    seen = everyone("(no click) The reveal reaches a student", students, lambda s: s.sees("lesson", "Why:"), 0)
    await asyncio.gather(lecturer.click("reveal-result", lesson=name), seen)


async def hand_in(student: Visitor) -> None:
    started = time.perf_counter()
    await student.click("hand-in", {"class-name": f"Seat {id(student)}", "class-note": "Steps help."})
    waits["Hand in"].append(time.perf_counter() - started)
    await student.sees("classroom", "Handed in as")
    assert student.views["classroom"][1].count("Handed in as") == 1


async def lecture(url: str, size: int) -> None:
    lecturer, students = Visitor(url), [Visitor(url) for _ in range(size)]
    await lecturer.click("sign-in", password=PASSWORD, address=url)
    await everyone("Arrive", students, lambda s: s.click("arrive"), SECONDS_TO_CLICK)
    for name in LESSONS:
        await teach(lecturer, students, name)
    await everyone("Open Class", students, lambda s: s.click("open-screen", screen="class"), SECONDS_TO_CLICK)
    await everyone("(no click) A hand-in is stored", students, hand_in, SECONDS_TO_CLICK)
    await lecturer.click("open-screen", screen="class")
    await lecturer.sees("classroom", f"Hand-ins ({size})")


def row(step: str, seconds: list[float]) -> str:
    figures = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1], max(seconds)
    return f"| {step} | {len(seconds):,} | {' | '.join(f'{each:.2f} s' for each in figures)} |"


if __name__ == "__main__":
    random.seed(0)
    with new_lab(variables={"COT_LAB_LECTURER_PASSWORD": PASSWORD, "HF_HUB_OFFLINE": "1"}) as lab:
        time.sleep(5)
        while sum(process.cpu_percent(1) for process in (lab.process, *lab.process.children(recursive=True))) > 10:
            pass  # a lecturer starts the lab before the class comes in
        asyncio.run(lecture(lab.url, int(sys.argv[1]) if sys.argv[1:] else 100))
        assert not list(lab.home.glob("models/**/*.safetensors"))
        with closing(sqlite3.connect(lab.home / "lab.sqlite")) as database:
            print(f"{database.execute('SELECT count(*) FROM predictions').fetchone()[0]} predictions. {lab.memory}")
    print("| Step | Times | Median | 95% | Worst |")
    clicks = [wait for step, seconds in waits.items() if not step.startswith("(no click)") for wait in seconds]
    print(*(row(step, seconds) for step, seconds in (*waits.items(), ("All clicks", clicks))), sep="\n")
    print(f"{sum(wait < 1 for wait in clicks) / len(clicks):.1%} of the clicks were answered in under 1 s.")
