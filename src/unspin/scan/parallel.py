"""Scanning on several cores or a Dask cluster. Results come back in the order of the files."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from unspin.errors import BadInput, Unavailable
from unspin.scan.inputs import Input
from unspin.scan.one_file import scan_file
from unspin.scan.results import FileResult, Request
from unspin.transcripts.source import STDIN

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

OnProgress = Callable[[int], None]
"""Gets the number of bytes read so far."""

CONNECT_SECONDS = 10

# Small files travel together, since a task costs about as much as reading one of them.
_BUNDLE_BYTES = 500_000
_BUNDLE_FILES = 50
# Tasks are started a round at a time, which bounds the results that wait for their turn.
_ROUND = 512
_TICK_SECONDS = 0.2


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scan_all(
    inputs: Sequence[Input], request: Request, *, jobs: int, cluster: str | None, on_progress: OnProgress
) -> Iterator[FileResult]:
    bundles = _bundled(inputs)
    if cluster:
        with _cluster(cluster) as executor:
            yield from _scan_on(executor, bundles, request, on_progress)
    elif min(jobs, len(bundles)) > 1:
        yield from _scan_on_cores(min(jobs, len(bundles)), bundles, request, on_progress)
    else:
        yield from _scan_here(inputs, request, on_progress)


def _bundled(inputs: Sequence[Input]) -> list[list[Input]]:
    bundles: list[list[Input]] = []
    size = 0
    for item in inputs:
        size += item.size
        joins = bundles and size <= _BUNDLE_BYTES and len(bundles[-1]) < _BUNDLE_FILES
        if joins and not _is_stream(item) and not _is_stream(bundles[-1][0]):
            bundles[-1].append(item)
        else:
            bundles.append([item])
            size = item.size
    return bundles


def _is_stream(item: Input) -> bool:
    """Standard input or a pipe, which only this process can read."""
    return item.path == STDIN or (
        not item.size and os.path.exists(item.path) and not os.path.isfile(item.path)
    )


def _scan_here(inputs: Sequence[Input], request: Request, on_progress: OnProgress) -> Iterator[FileResult]:
    done = 0

    def within_file(position: int) -> None:
        on_progress(done + position)

    for item in inputs:
        yield scan_file(item.path, request, within_file)
        done += item.size
        on_progress(done)


def _scan_on_cores(
    jobs: int, bundles: list[list[Input]], request: Request, on_progress: OnProgress
) -> Iterator[FileResult]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    executor = ProcessPoolExecutor(jobs, initializer=_end_with_the_scan)
    try:
        yield from _scan_on(executor, bundles, request, on_progress)
    except BrokenProcessPool:
        raise Unavailable("a worker process was killed, perhaps for lack of memory; try --jobs 1") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _end_with_the_scan() -> None:
    """On Ctrl-C a worker ends at once, without a traceback. It also ends if the scan is killed."""
    from multiprocessing import parent_process
    from threading import Thread

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=watch, daemon=True).start()


def _scan_on(
    executor: Executor, bundles: list[list[Input]], request: Request, on_progress: OnProgress
) -> Iterator[FileResult]:
    from concurrent.futures import wait

    futures: dict[int, Future[list[FileResult]]] = {}
    finished: deque[int] = deque()  # The sizes of bundles, added by the executor's threads.

    def start(index: int) -> None:
        futures[index] = executor.submit(_scan_bundle, [item.path for item in bundles[index]], request)
        futures[index].add_done_callback(lambda _: finished.append(_size(bundles[index])))

    done = started = 0
    for turn, bundle in enumerate(bundles):
        if started < turn + _ROUND:
            next_round = [
                i for i in range(len(bundles))[started : started + _ROUND] if not _is_stream(bundles[i][0])
            ]
            # The largest go first, so that no core is left alone with one at the end.
            for index in sorted(next_round, key=lambda index: -_size(bundles[index])):
                start(index)
            started += _ROUND
        if turn not in futures:
            yield scan_file(bundle[0].path, request)
        while turn in futures:
            if wait([futures[turn]], _TICK_SECONDS).done:
                yield from futures.pop(turn).result()
            done += sum(finished.popleft() for _ in range(len(finished)))
            on_progress(done)


def _scan_bundle(paths: list[str], request: Request) -> list[FileResult]:
    return [scan_file(path, request) for path in paths]


def _size(bundle: list[Input]) -> int:
    return sum(item.size for item in bundle)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    """Dask itself scans a lost worker's files again elsewhere."""
    import logging
    from concurrent.futures import CancelledError

    try:
        import distributed
    except ImportError:
        raise BadInput("--cluster needs Dask: install unspin with its extra, as 'unspin[dask]'") from None
    dask: Any = distributed
    # Its client logs a traceback for each fault that is reported below in a line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError, RuntimeError) as error:
        raise BadInput(f"--cluster {address}: {error}; write it like tcp://HOST:8786") from None
    except OSError:
        raise Unavailable(f"--cluster {address}: no Dask scheduler answered in {CONNECT_SECONDS} s") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        try:
            _check_version(client)
            yield client.get_executor(pure=False)
        except dask.KilledWorker:
            raise Unavailable("the same files ended several workers, perhaps for lack of memory") from None
        except (CancelledError, dask.client.FutureCancelledError, dask.comm.CommClosedError):
            raise Unavailable(f"--cluster {address}: the scheduler went away") from None


def _check_version(client: Any) -> None:
    """Refuse workers with another version of unspin, which could give other verdicts."""
    from importlib.metadata import version

    ours = version("unspin")
    try:
        theirs = client.submit(version, "unspin", pure=False).result()
    except ImportError:
        theirs = "none"
    if theirs != ours:
        raise Unavailable(f"the workers need unspin {ours} installed, and have {theirs}")
