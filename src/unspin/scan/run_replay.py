"""Following one run through the engine, and keeping count."""

from __future__ import annotations

from unspin.engine.events import Compaction, Disturbance, Ending, Event, PersonMessage, Step
from unspin.engine.replay import Replay, Replayed
from unspin.engine.report.report import Report
from unspin.scan.page_steps import PageStepsBuilder
from unspin.scan.results import Cost, Request, RunResult, Timeline
from unspin.transcripts.reader import LoggedRun


class RunReplay:
    def __init__(self, request: Request) -> None:
        self._replay: Replay | None = Replay(request.policy)
        self._halt: int | None = None
        self._halt_session: int | None = None
        self._ending: Ending = "clean"
        self._report: Report | None = None
        self._timeline = Timeline() if request.timeline else None
        self._page_steps = PageStepsBuilder() if request.page_steps else None
        self._steps = self._failed = 0
        self._tokens: int | None = None
        self._warnings: list[int] = []
        self._blocks: list[int] = []
        self._after_halt = Cost()
        self._halted = False
        self._clock: float | None = None

    def feed(self, event: Event) -> None:
        assert self._replay is not None
        for replayed in self._replay.feed(event):
            self._count(replayed)
        if isinstance(event, Step):
            return
        if isinstance(event, PersonMessage):
            self._halted = False
            self._clock = event.time or self._clock
        self._halted |= self._replay.breaker.halted
        if self._page_steps and isinstance(event, PersonMessage | Compaction | Disturbance):
            self._page_steps.add_aside(event)

    def _count(self, replayed: Replayed) -> None:
        step, action = replayed.step, replayed.verdict.action
        self._steps += 1
        self._failed += replayed.evidence.outcome in ("failure", "blocked")
        if action == "warn":
            self._warnings.append(self._steps)
        elif action == "block":
            self._blocks.append(self._steps)
        if not replayed.ran:
            self._after_halt = self._after_halt.plus(Cost(1, self._seconds_until(step.time), step.tokens))
        self._halted |= action == "halt"
        if step.time is not None:
            self._clock = max(step.time, self._clock or 0)
        if step.tokens is not None:
            self._tokens = (self._tokens or 0) + step.tokens
        if self._timeline:
            self._timeline.add(replayed)
        if self._page_steps:
            self._page_steps.add(replayed)

    def _seconds_until(self, time: float | None) -> float | None:
        return None if time is None or self._clock is None else max(time - self._clock, 0)

    def finish(self) -> None:
        """Lets go of the engine's state, which takes most of the memory."""
        replay, self._replay = self._replay, None
        if replay:
            for replayed in replay.finish():
                self._count(replayed)
            self._halt, self._report = replay.halt, replay.report
            self._halt_session, self._ending = replay.halt_session, replay.breaker.ending()
        if self._page_steps:
            self._page_steps.pack()

    def result(self, run: LoggedRun, path: str, format_name: str) -> RunResult:
        self.finish()
        closing = Cost(tokens=run.loose_tokens)
        return RunResult(
            run=run.name,
            file=path,
            format=format_name,
            parent=run.parent,
            project=run.project,
            ended=self._clock,
            steps=self._steps,
            failed_steps=self._failed,
            tokens=(self._tokens or 0) + (run.loose_tokens or 0) + run.unplaced_tokens or None,
            warnings=self._warnings,
            blocks=self._blocks,
            halt=self._halt,
            halt_session=self._halt_session,
            ending=self._ending,
            report=self._report,
            after_halt=self._after_halt.plus(closing) if self._halted else self._after_halt,
            timeline=self._timeline,
            page_steps=self._page_steps.finished() if self._page_steps else None,
        )
