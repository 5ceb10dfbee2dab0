"""Following one run through the engine, and keeping count."""

from __future__ import annotations

from unspin.engine.events import AutoPrompt, Ending, Event, PersonMessage, Restart, Step, TurnEnd
from unspin.engine.observe.calls import call_of
from unspin.engine.observe.observation import observe
from unspin.engine.observe.writes import written_paths
from unspin.engine.replay import Replay, Replayed, ReplayedHalt, Span
from unspin.engine.report.report import Report
from unspin.engine.sessions.judge import relative
from unspin.engine.sessions.record import SessionRecord
from unspin.scan.page_steps import PageStepsBuilder
from unspin.scan.recording import Recording
from unspin.scan.results import Request, RunResult, Timeline
from unspin.scan.spending import ReplayCost
from unspin.transcripts.reader import LoggedRun

MOST_DELEGATED = 50
# To observe many steps and then judge them is faster than to alternate, since each part's code stays cached.
_MOST_WAITING_STEPS, _MOST_WAITING_TEXT = 100, 250_000


class RunReplay:
    def __init__(
        self,
        request: Request,
        *,
        is_sub_agent: bool = False,
        may_be_session: bool = False,
        is_session: bool = False,
        replay: Replay | None = None,
    ) -> None:
        """`may_be_session`: keep the events, in case the run proves to be one session of a chain.

        `is_session`: keep them also if it has no prompt, or several. `replay`: one that has a reviewer.
        """
        self._request, self._is_sub_agent, self._is_session = request, is_sub_agent, is_session
        self._written: dict[str, None] = {}
        self._replay: Replay | None = replay or Replay(request.policy)
        self._source = Recording() if request.is_reviewed and not (is_sub_agent or replay) else None
        self._recording = Recording() if may_be_session else None
        is_shown = not (may_be_session and request.chain)
        self._timeline = Timeline() if request.timeline and is_shown else None
        self._page_steps = PageStepsBuilder() if request.page_steps and is_shown else None
        self._spending = ReplayCost()
        self._waiting: list[Step] = []
        self._waiting_text = 0
        self._failed = 0
        self._warnings: list[int] = []
        self._blocks: list[int] = []
        self._halts: list[ReplayedHalt] = []
        self._ending: Ending = "clean"
        self._ending_report: Report | None = None
        self._warning_report: Report | None = None
        self._sessions = 1
        self._journal: list[SessionRecord] = []
        self._spans: list[Span] = []
        self._is_driven = self._is_chain_warned = False

    def feed(self, event: Event) -> None:
        replay = self._replay
        assert replay is not None
        self._keep(event)
        if isinstance(event, Step):
            self._waiting.append(event)
            self._waiting_text += len(event.output)
            if len(self._waiting) == _MOST_WAITING_STEPS or self._waiting_text > _MOST_WAITING_TEXT:
                self._feed_waiting(replay)
            return
        self._feed_waiting(replay)
        for replayed in replay.finish():
            self._count(replay, replayed)
        if isinstance(event, TurnEnd):
            self._end_turn(replay, event)
            return
        if isinstance(event, Restart | AutoPrompt) and self._spending.turn.steps:
            self._end_turn(replay, TurnEnd(""))
        replay.feed(event)
        if isinstance(event, Restart | AutoPrompt | PersonMessage):
            self._spending.begin_turn(
                event.time, halted=replay.breaker.halted, fresh=isinstance(event, Restart)
            )
            self._is_driven |= not isinstance(event, PersonMessage)
        if self._page_steps:
            self._page_steps.add_aside(event)

    def _feed_waiting(self, replay: Replay) -> None:
        steps, self._waiting, self._waiting_text = self._waiting, [], 0
        for step, seen in [(step, observe(step)) for step in steps]:
            for replayed in replay.feed_step(step, seen):
                self._count(replay, replayed)

    def _keep(self, event: Event) -> None:
        if self._source:
            self._source.add(event)
        if self._recording:
            self._recording.add(event)
            if self._recording.prompts > 1 and not self._is_session:
                self._recording = None  # Somebody is there.

    def _end_turn(self, replay: Replay, end: TurnEnd) -> None:
        breaker = replay.breaker
        was_halted = breaker.halted
        replay.feed(end)
        self._is_chain_warned |= replay.last_turn.action == "warn"
        if self._page_steps:
            self._page_steps.add_aside(end)
        self._spending.end_turn(end, halted=breaker.halted, after_halt=was_halted)

    def _count(self, replay: Replay, replayed: Replayed) -> None:
        action, has_failed = replayed.verdict.action, replayed.evidence.outcome in ("failure", "blocked")
        self._spending.add(replayed.step, after_halt=not replayed.ran)
        self._failed += has_failed
        if action == "warn":
            self._warnings.append(self._spending.steps)
        elif action == "block":
            self._blocks.append(self._spending.steps)
        if self._request.warning_report and action in ("warn", "block"):
            self._warning_report = replay.breaker.warning_report() or self._warning_report
        if self._is_sub_agent and not has_failed and len(self._written) < MOST_DELEGATED:
            self._written |= dict.fromkeys(written_paths(call_of(replayed.step.tool, replayed.step.input)))
        if self._timeline:
            self._timeline.add(replayed)
        if self._page_steps:
            self._page_steps.add(replayed)

    @property
    def records(self) -> int:
        """The number of records in the journal so far."""
        if self._replay:
            self._feed_waiting(self._replay)
        return len(self._replay.journal if self._replay else self._journal)

    def finish(self) -> None:
        """Lets go of the engine's state, which takes most of the memory."""
        replay, self._replay = self._replay, None
        if not replay:
            return
        self._feed_waiting(replay)
        for replayed in replay.finish():
            self._count(replay, replayed)
        breaker = replay.breaker
        if self._is_driven and self._spending.turn.steps:  # The log ends in mid-turn.
            replay.close()
        self._halts, self._journal, self._spans = replay.halts, replay.journal, replay.spans
        self._sessions, self._ending = breaker.chain.counts.sessions, breaker.ending()
        self._ending_report = None if self._ending == "halted" else breaker.ending_report()
        if self._page_steps:
            self._page_steps.finish()
        for recording in filter(None, (self._recording, self._source)):
            recording.pack()

    def result(self, run: LoggedRun, path: str, format_name: str) -> RunResult:
        self.finish()
        spending, recording = self._spending, self._recording
        if recording and not (self._is_session or (recording.prompt and recording.started and run.project)):
            recording = None
        if recording:
            recording.first_reply_id, recording.header = run.first_reply_id, run.header
        is_loop = self._is_driven and not self._is_sub_agent
        kept = None if is_loop or self._halts else 0
        return RunResult(
            run=run.name,
            file=path,
            format=format_name,
            parent=run.parent,
            project=run.project,
            ended=spending.clock,
            spent=spending.whole.plus_tokens(run.loose_tokens)._replace(sessions=self._sessions),
            failed_steps=self._failed,
            warnings=self._warnings,
            blocks=self._blocks,
            is_chain_warned=self._is_chain_warned,
            halts=self._halts,
            ending=self._ending,
            ending_report=self._ending_report,
            warning_report=None if self._halts or self._ending_report else self._warning_report,
            after_halt=spending.after_halt.plus_tokens(
                run.loose_tokens if self._ending == "halted" else None
            ),
            journal=[relative(record, run.project) for record in self._journal[:kept]],
            spans=self._spans[:kept],
            outcome=self._halts[0].report.outcome if self._halts else "finished" if is_loop else None,
            cost_is_estimate=spending.is_shared_out or run.cost_is_estimate,
            unpriced=tuple(sorted(run.unpriced)),
            written=tuple(self._written),
            timeline=self._timeline,
            page_steps=self._page_steps.finished() if self._page_steps else None,
            recording=recording,
            source=(run, self._source) if self._source else None,
        )
