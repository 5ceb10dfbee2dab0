"""Asking a reviewer one question. Any failure comes back as a `Review` with no verdict."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from unspin.engine.secrets import excerpt
from unspin.engine.sessions.review import TOO_LATE, Review, no_opinion, review_in
from unspin.engine.text import one_line
from unspin.errors import BadInput, Unavailable, UnspinError
from unspin.hosts.launching import Asking, Launch
from unspin.hosts.results import host_result, last_records
from unspin.hosts.table import HOSTS, Host
from unspin.live.watch import REVIEWERS_ENVIRONMENT
from unspin.process.commands import Finished, require_posix, run_command
from unspin.support.paths import home_folder, working_folder
from unspin.support.prices import Usage, spent_on

LONGEST_ANSWER = 20_000

_ROLE = "You review the work of an AI agent for its owner. You have no tools. Answer the question briefly."
_MOST_BYTES = 4 << 20
_GRACE_SECONDS = 1.0
_BYTES_PER_TOKEN = 3.5
_PLAIN_NAME = re.compile(r"[\w./+~ -]+")


class Reviewer(NamedTuple):
    name: str
    """`HOST`, `HOST:MODEL` or a shell command."""
    seconds: float
    at_home: bool = False
    """Run a command away from the agent's folder, where a relative name could run what the agent wrote."""

    def __str__(self) -> str:
        return one_line(excerpt(self.name, 300), 80)

    def checked(self) -> Reviewer:
        """Return the reviewer, or raise if it cannot start. No question is asked, so this costs nothing."""
        if not self.name.strip():
            raise BadInput("--review needs claude, codex, gemini, opencode or a command")
        require_posix()
        host, _ = self._host()
        try:
            problem = _missing(host.program) if host else self._problem_of_command()
        except (OSError, ValueError) as error:
            problem = str(error)
        if problem:
            raise Unavailable(f"the reviewer {str(self)!r} cannot start: {problem}")
        return self

    def ask(self, question: str, unless: Callable[[], bool] = lambda: False) -> Review:
        """Ask the question. It is cancelled as soon as `unless` returns true."""
        try:
            host, model = self._host()
            if host:
                return self._ask_host(host, model, question, unless)
            done = self._run(Launch(self.name, {}), self._folder(), question, unless)
        except (UnspinError, OSError) as error:
            return no_opinion(str(error))
        review = self._failure(done) or _opinion(done.stdout)
        return _priced(review, _estimate(question, done.stdout, done))

    def _host(self) -> tuple[Host | None, str]:
        name, _, model = self.name.strip().partition(":")
        host = HOSTS.get(name.lower())
        if host and not host.can_review:  # As a command it would be a whole agent, with its tools.
            raise Unavailable(
                f"the reviewer cannot be {host.title}: unspin knows no way to take its tools away"
            )
        return host, model.strip()

    def _folder(self) -> str:
        return home_folder() if self.at_home else working_folder()

    def _ask_host(self, host: Host, model: str, question: str, unless: Callable[[], bool]) -> Review:
        with tempfile.TemporaryDirectory(prefix="unspin-review-", ignore_cleanup_errors=True) as folder:

            def printed_by(launch: Launch) -> str:
                if failure := self._failure(done := self._run(launch, folder, "", unless)):
                    raise Unavailable(failure.reason)
                return done.stdout

            with host.one_shot.prepared(Asking(model, _ROLE, Path(folder), printed_by)) as launch:
                done = self._run(launch, folder, question, unless)
        # Gemini CLI prints an error's JSON on stderr.
        result = host_result(done.stdout) or host_result(done.stderr)
        if result and result.is_error:
            review = no_opinion(result.text)
        else:
            review = self._failure(done) or _opinion(result.text if result else "")
        records = [each for each in last_records(done.stdout.strip()) if isinstance(each, dict)]
        usages = [usage for each in records for usage in host.one_shot.usages_in(each, launch.model)]
        return _priced(review, usages or _estimate(question, review.reason, done))

    def _run(self, launch: Launch, folder: str, question: str, unless: Callable[[], bool]) -> Finished:
        folder = launch.folder or folder
        return run_command(
            launch.command,
            cwd=folder,
            timeout=self.seconds,
            stdin=question,
            env={**launch.env, **REVIEWERS_ENVIRONMENT, "PWD": folder},
            grace=_GRACE_SECONDS,
            unless=unless,
            most_bytes=_MOST_BYTES,
        )

    def _failure(self, done: Finished) -> Review | None:
        if len(done.stdout) > _MOST_BYTES / 4 and not done.ok:
            return no_opinion("it printed far too much")
        if done.ending == "timed-out":
            return no_opinion(f"it gave no answer in {self.seconds:g} seconds")
        if done.ending == "called-off":
            return no_opinion(TOO_LATE)
        words = excerpt(done.output[-LONGEST_ANSWER:], 240)
        return None if done.ok else no_opinion(f"it exited {done.exit_code}: {words}".removesuffix(": "))

    def _problem_of_command(self) -> str:
        """Why the command cannot start, if its syntax is wrong or its program is missing."""

        def shell(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                ["/bin/sh", *arguments], cwd=self._folder(), capture_output=True, text=True, errors="replace"
            )

        if (syntax := shell("-n", "-c", self.name)).returncode:
            return one_line(excerpt(syntax.stderr, 300))
        words = shlex.shlex(self.name, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        try:
            first = next(words, "")
        except ValueError:
            return ""
        if not _PLAIN_NAME.fullmatch(first):  # Only running it would tell what an expansion gives.
            return ""
        if "/" in first:
            return _missing(os.path.join(self._folder(), os.path.expanduser(first)))
        return _missing(first) if shell("-c", 'command -v "$0"', first).returncode else ""


def _missing(program: str) -> str:
    if shutil.which(program):
        return ""
    return f"{program} is no program that can be run" if "/" in program else f"{program} is not on the PATH"


def _opinion(answer: str) -> Review:
    if len(answer) > LONGEST_ANSWER:
        return no_opinion(f"its answer is longer than {LONGEST_ANSWER:,} characters")
    return review_in(answer)


def _estimate(question: str, answer: str, done: Finished) -> list[Usage]:
    """The tokens, guessed from the texts' lengths. A crash or a flood of output is not charged."""
    if not (done.ok or done.ending in ("timed-out", "called-off")):
        return []
    texts = question, answer * (len(answer) <= LONGEST_ANSWER)
    read, written = (round(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN) for text in texts)
    return [Usage(input=read, output=written)]


def _priced(review: Review, usages: list[Usage]) -> Review:
    spent = spent_on(usages)
    return review._replace(cost=round(spent.cost + spent.assumed_cost, 6), tokens=spent.tokens)
