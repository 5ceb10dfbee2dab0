"""Running a job's or a loop's command: its own process group, a timeout, its output kept, no child left."""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple, cast

from unspin.errors import Unavailable
from unspin.process import inner_halts, keeper
from unspin.process.stopping import GRACE_SECONDS, ProcessTree
from unspin.support.files import StrPath

Command = str | Sequence[str]
"""A line for `sh`, or a program and its arguments."""
HowEnded = Literal["exited", "timed-out", "unstarted", "called-off", "unkept", "lost"]
"""`unkept`: it exited 0, but its stdout could not be written. `lost`: its keeper was killed."""

_START_KEEPER = (
    "import sys; sys.path += sys.argv[1:3]; from unspin.process.keeper import main; main(*sys.argv[3:])"
)
NOT_RUN_BY_SHELL = (126, 127)
"""The exit codes for a program that is not executable, or not found."""
_POLL_SECONDS = 0.25
_RESERVE_BYTES = 256 << 10
_HALT_FILE = "inner-halts"


class Finished(NamedTuple):
    ending: HowEnded
    exit_code: int
    """Negative for the signal that ended the command."""
    stdout: str
    """Bytes that are not UTF-8 are lone surrogates here. Show or store it only through `secrets.excerpt`."""
    stderr: str
    seconds: float
    cut: bool = False
    """The middle of stdout is missing, because it was longer than `keeper.MAX_OUTPUT_BYTES`."""
    passed_up: str = ""
    """The halts that a nested unspin reported, for `inner_halts.inner_halt`."""

    @property
    def ok(self) -> bool:
        return self.ending == "exited" and self.exit_code == 0

    @property
    def was_cut_off(self) -> bool:
        """Whether something outside ended the command, such as a shutdown, and not its timeout."""
        if self.ending == "exited":
            return -self.exit_code in (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
        return self.ending in ("called-off", "lost")

    @property
    def output(self) -> str:
        return "\n".join(text.rstrip("\n") for text in (self.stdout, self.stderr) if text.strip())


class Running:
    """A command whose files are in `folder`. Any process can wait for it, not only its starter."""

    def __init__(self, folder: Path, process: subprocess.Popen[bytes] | None = None) -> None:
        self.folder = folder
        self._process = process

    def is_over(self) -> bool:
        return (self.folder / keeper.ENDING_FILE).exists() or not _is_locked(self.folder / "lock")

    def bytes_printed(self) -> int:
        try:
            return (self.folder / "stdout").stat().st_size
        except OSError:
            return 0

    def call_off(self) -> None:
        """Ask the command to end. It is killed after its grace period."""
        with contextlib.suppress(OSError):
            (self.folder / keeper.CALL_OFF_FILE).touch()

    def wait(self, unless: Callable[[], bool] = lambda: False) -> Finished:
        """Wait for the command. `unless` is called a few times a second, and cancels it by returning true."""
        while not self._outwait(_POLL_SECONDS):
            if unless():
                self.call_off()
            self._stand_in_for_keeper()
        stdout, stderr, record = (self._read(name) for name in ("stdout", "stderr", keeper.ENDING_FILE))
        ending, exit_code, seconds = record.decode().split() or ("lost", "-1", "0")
        return Finished(
            cast(HowEnded, ending),
            int(exit_code),
            stdout.decode(errors="surrogateescape"),
            stderr.decode(errors="surrogateescape"),
            float(seconds),
            cut=len(stdout) > keeper.MAX_OUTPUT_BYTES,
            passed_up=self._read(_HALT_FILE).decode(errors="replace"),
        )

    def _stand_in_for_keeper(self) -> None:
        """If the keeper was killed, hold the command to its timeout, and end it when it is called off."""
        started = self._read(keeper.STARTED_FILE).split()
        if len(started) != 3 or _is_locked(self.folder / keeper.STARTED_FILE) or self.is_over():
            return
        leader, deadline, grace = int(started[0]), float(started[1]), float(started[2])
        if (is_late := time.time() > deadline) or (self.folder / keeper.CALL_OFF_FILE).exists():
            tree = ProcessTree(leader, lambda: not self.is_over(), root=leader)
            tree.add_marked(inner_halts.VARIABLE, str(self.folder.absolute() / _HALT_FILE))
            tree.stop(grace)
            keeper.write_ending(
                str(self.folder), "timed-out" if is_late else "called-off", -signal.SIGKILL, 0
            )

    def _outwait(self, seconds: float) -> bool:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            return self._process.returncode is not None and self.is_over()
        if not (is_over := self.is_over()):
            time.sleep(seconds)
        return is_over

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return b""


def require_posix() -> None:
    if sys.platform == "win32":
        raise Unavailable("running commands needs the process groups of Linux or macOS; on Windows, use WSL")


def shown(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def as_bytes(text: str) -> bytes:
    """The bytes that a command printed, from its text."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def run_command(
    command: Command,
    *,
    cwd: StrPath,
    timeout: float | None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    grace: float = GRACE_SECONDS,
    unless: Callable[[], bool] = lambda: False,
    most_bytes: float = math.inf,
) -> Finished:
    """`env` adds to the environment. If this process is interrupted or killed, the command is ended.

    It is called off, too, once it has printed more than `most_bytes` on stdout.
    """
    with contextlib.ExitStack() as cleanup:
        try:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unspin-")))
        except OSError as error:
            raise Unavailable(f"there is no folder for a command's output: {error.strerror}") from None
        lifeline, held_end = os.pipe()
        cleanup.callback(os.close, lifeline)
        cleanup.callback(os.close, held_end)
        running = start_command(
            command, folder, cwd=cwd, timeout=timeout, stdin=stdin, env=env, grace=grace, lifeline=lifeline
        )
        try:
            return running.wait(lambda: unless() or running.bytes_printed() > most_bytes)
        except BaseException:
            running.call_off()
            running.wait()
            raise


def start_command(
    command: Command,
    folder: Path,
    *,
    cwd: StrPath,
    timeout: float | None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    grace: float = GRACE_SECONDS,
    lifeline: int = -1,
) -> Running:
    """Start the command, with its files in the empty `folder`.

    It outlives this process, unless `lifeline` is the reading end of a pipe that this process holds open.
    """
    require_posix()
    import fcntl

    words = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
    try:
        (folder / "stdin").write_bytes(as_bytes(stdin))
        (folder / keeper.RESERVE_FILE).write_bytes(os.urandom(_RESERVE_BYTES))  # Zeros could be compressed.
        with open(folder / "lock", "wb") as lock, open(folder / "stdin", "rb") as given:
            fcntl.flock(lock, fcntl.LOCK_EX)
            settings = (folder.absolute(), lock.fileno(), lifeline, timeout or math.inf, grace)
            try:
                process = subprocess.Popen(
                    [
                        sys.executable,
                        "-I",
                        "-S",
                        "-c",
                        _START_KEEPER,
                        *map(_folder_holding, ("unspin", "psutil")),
                        *map(str, settings),
                        *words,
                    ],
                    cwd=cwd,
                    env={
                        **os.environ,
                        **(env or {}),
                        inner_halts.VARIABLE: str(folder.absolute() / _HALT_FILE),
                    },
                    stdin=given,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[fd for fd in (lock.fileno(), lifeline) if fd >= 0],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                return _unstarted(folder, f"{words[0]}: cannot be started in {cwd}", error)
    except OSError as error:
        raise Unavailable(f"{folder}: a command's files cannot be written: {error.strerror}") from None
    return Running(folder, process)


def _folder_holding(package: str) -> str:
    """The folder that holds a package. Given that, the keeper starts without Python's slow search."""
    found = find_spec(package)
    return str(Path(found.origin).parents[1]) if found and found.origin else os.devnull


def _unstarted(folder: Path, message: str, error: Exception) -> Running:
    """Write the result files of a command that could not be started."""
    (folder / "stderr").write_bytes(as_bytes(f"{message}: {getattr(error, 'strerror', error)}\n"))
    keeper.write_ending(str(folder), "unstarted", keeper.UNSTARTED, 0)
    return Running(folder)


def _is_locked(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            import fcntl  # Not at the top: Windows has none, and can still run functions as jobs.

            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
