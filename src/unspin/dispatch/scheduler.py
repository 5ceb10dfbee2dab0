"""Starting jobs as their needs are met, and starting no more once there is a halt."""

from __future__ import annotations

import contextlib
import functools
import math
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from unspin.dispatch.functions import start_thread
from unspin.dispatch.jobs import Job
from unspin.dispatch.order import ready_jobs
from unspin.dispatch.worker import Worker, WorkerContext
from unspin.errors import Unavailable
from unspin.process.commands import Running

# Under a wrapper that passes signals on, one Ctrl-C arrives twice.
_SAME_CTRL_C_SECONDS = 0.3


class HaltCause(NamedTuple):
    """Why a dispatch halts: a worker's job has failed, or a signal has come."""

    worker: Worker | None
    signal: str
    in_flight: list[str]


class Scheduler:
    """Runs a plan's jobs. Workers and signal handlers post events, which the thread of `run` handles."""

    def __init__(self, context: WorkerContext, on_stop: Callable[[HaltCause], None]) -> None:
        self._context = context
        self._records = context.dispatch.saved.jobs
        self._on_stop = on_stop
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._waiting = [job for job in context.plan.jobs if self._records[job.name].is_left]
        self._in_flight: dict[str, Worker] = {}
        self._has_stopped = False
        self._first_interrupt = math.inf
        self._fault: BaseException | None = None

    def run(self) -> None:
        with self._catching_signals():
            self._take_over()
            while self._start_what_is_ready() or not self._events.empty():
                self._next_event()
        if isinstance(self._fault, OSError):
            raise Unavailable(f"the state of the dispatch cannot be kept: {self._fault}") from None
        if self._fault:
            raise self._fault

    def _take_over(self) -> None:
        """Collect the jobs that a killed dispatch left, so that their failures are known before any start."""
        left = [job for job in self._waiting if self._records[job.name].state == "in-flight"]
        folder_of = self._context.dispatch.work_folder
        over = {job.name for job in left if Running(folder_of(self._records[job.name].work)).is_over()}
        for job in left:
            self._start(job, adopting=True)
        while over & self._in_flight.keys():
            self._next_event()

    def _start_what_is_ready(self) -> bool:
        """Start every job that may start, and return whether any job is running."""
        for job in ready_jobs(list(self._waiting), self._context.plan, self._context.dispatch):
            if self._context.halting.is_set() or len(self._in_flight) >= self._context.plan.parallel:
                break
            self._start(job)
        return bool(self._in_flight)

    def _start(self, job: Job, *, adopting: bool = False) -> None:
        self._waiting.remove(job)
        worker = self._in_flight[job.name] = Worker(job, self._context)
        start_thread(self._work, worker, adopting)

    def _work(self, worker: Worker, adopting: bool) -> None:
        try:
            worker.run(self._on_failure, adopting=adopting)
        except BaseException as error:
            self._note_fault(error)
        finally:
            self._events.put(lambda: self._collect(worker.job, adopting))

    def _collect(self, job: Job, adopted: bool) -> None:
        del self._in_flight[job.name]
        if adopted and self._records[job.name].state == "never-started":
            self._waiting.insert(0, job)

    def _next_event(self) -> None:
        try:
            # The timeout lets Python run a handler whose signal went to another thread.
            event = self._events.get(timeout=0.5)
        except queue.Empty:
            return
        try:
            event()
        except Exception as error:
            self._note_fault(error)

    def _note_fault(self, error: BaseException) -> None:
        """Keep an error of unspin's own for later, and start no more jobs. Running ones may finish."""
        self._fault = self._fault or error
        self._context.halting.set()

    def _on_failure(self, worker: Worker) -> None:
        self._events.put(lambda: self._stop(worker, ""))
        self._context.halting.set()

    def _stop(self, worker: Worker | None, signal_name: str) -> None:
        self._context.halting.set()
        if self._has_stopped:
            return
        self._has_stopped = True
        others = [name for name, other in self._in_flight.items() if other is not worker]
        self._on_stop(HaltCause(worker, signal_name, others))
        if worker:
            self._tell_of_waiting(others)

    def _tell_of_waiting(self, names: list[str]) -> None:
        if names:
            keys = "Ctrl-C twice" if self._first_interrupt == math.inf else "Ctrl-C again"
            self._context.tell(f"Nothing new starts. Waiting for {', '.join(names)}; {keys} ends them.")

    def _on_signal(self, number: int, when: float) -> None:
        is_again = number == signal.SIGINT and when - self._first_interrupt > _SAME_CTRL_C_SECONDS
        if number == signal.SIGINT:
            self._first_interrupt = min(self._first_interrupt, when)
        self._stop(None, signal.Signals(number).name)
        if not is_again:
            self._tell_of_waiting(list(self._in_flight))
        else:
            self._context.tell("Ending the jobs in flight. Ctrl-C once more leaves without waiting.")
            for worker in self._in_flight.values():
                worker.call_off()
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def post(number: int, frame: object) -> None:
            self._events.put(functools.partial(self._on_signal, number, time.monotonic()))

        with contextlib.ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                # A program that handles or ignores one of the others, as under `nohup`, keeps its way.
                others = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
                for number in (signal.SIGINT, *(n for n in others if signal.getsignal(n) == signal.SIG_DFL)):
                    restore.callback(signal.signal, number, signal.signal(number, post) or signal.SIG_DFL)
            yield
