"""The GitHub Action: install unspin for this job, run a script under `supervise`, and write the summary."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

LIMITS = ("max-cost", "max-tokens", "max-sessions", "max-steps", "max-minutes", "max-wait", "max-silence")
OPTIONS = (*LIMITS, "done-when", "review")
BAD_USE, UNAVAILABLE = 2, 78


class Refusal(Exception):
    """A message and an exit code, for a job in which the script is never started."""


def main() -> int:
    given = json.loads(os.environ.pop("UNSPIN_ACTION_INPUTS"))
    inputs = {name: (value or "").strip() for name, value in given.items()}
    folder = Path(tempfile.mkdtemp(prefix="unspin-", dir=os.environ.get("RUNNER_TEMP")))
    report = folder / "report.md"
    # A runner may serve many jobs, and the summary is about this one.
    os.environ["UNSPIN_HOME"] = str(folder / "state")
    try:
        arguments = supervise_arguments(inputs, report)
        unspin = inputs.get("program") or install_package(folder / "environment")
        with hooks_installed(unspin, inputs.get("host", "").replace(",", " ").lower().split()):
            exit_code = run_with_signals([unspin, *arguments])
            runs = status(unspin)["runs"]
        # `supervise` writes the file only at a halt.
        summary = (
            report.read_text(encoding="utf-8")
            if report.exists()
            else healthy_summary(unspin, exit_code, bool(runs))
        )
    except Refusal as refusal:
        message, exit_code = refusal.args
        summary = f"Nothing was started: {message}."
        print(f"unspin: {summary}", file=sys.stderr)
    append("GITHUB_STEP_SUMMARY", f"## unspin\n\n{summary}\n")
    append("GITHUB_OUTPUT", f"exit-code={exit_code}\nreport={report if report.exists() else ''}\n")
    return exit_code


def supervise_arguments(inputs: dict[str, str], report: Path) -> list[str]:
    if not inputs.get("run"):
        raise Refusal("the input `run` is empty", BAD_USE)
    fail_if_stuck = inputs.get("fail-if-stuck", "").lower()
    if fail_if_stuck not in ("", "true", "false"):
        raise Refusal("the input `fail-if-stuck` must be true or false", BAD_USE)
    flags = [f"--{name}={inputs[name]}" for name in OPTIONS if inputs.get(name)]
    flags += ["--fail-if-stuck"] if fail_if_stuck == "true" else []
    return ["supervise", *flags, f"--report={report}", "--", "bash", "-eo", "pipefail", "-c", inputs["run"]]


def install_package(environment: Path) -> str:
    source = str(Path(__file__).resolve().parent.parent)
    pip = [str(environment / "bin" / "python"), "-I", "-m", "pip", "--disable-pip-version-check"]
    run("installing unspin, which needs Python 3.11,", sys.executable, "-I", "-m", "venv", str(environment))
    run("installing unspin, which needs Python 3.11,", *pip, "install", "--quiet", source)
    return str(environment / "bin" / "unspin")


@contextmanager
def hooks_installed(unspin: str, hosts: list[str]):
    """For the user, so that the agent's commits hold none. Afterwards the runner is as it was."""
    present = {hook["host"] for hook in status(unspin)["hooks"] if hook["level"] == "user"}
    missing = [host for host in hosts if host not in present]
    if not missing:
        yield
        return
    launcher = Path.home() / ".local/share/unspin/unspin"
    earlier_launcher = launcher.read_bytes() if launcher.exists() else None
    run("installing the hooks", unspin, "install", "--user", *missing)
    try:
        yield
    finally:
        subprocess.run([unspin, "uninstall", "--user", *missing], stdout=subprocess.DEVNULL)
        if earlier_launcher is None:
            launcher.unlink(missing_ok=True)
        else:
            launcher.write_bytes(earlier_launcher)


def run_with_signals(command: list[str]) -> int:
    """Run the command, and pass on the signals with which a job is cancelled."""
    with subprocess.Popen(command) as child:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: child.send_signal(received))
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def healthy_summary(unspin: str, exit_code: int, watched: bool) -> str:
    if watched:
        return run("`unspin report`", unspin, "report")
    return f"**No hook fired, so nothing was protected.** The exit code is {exit_code}; the log says more."


def status(unspin: str) -> dict:
    return json.loads(run("`unspin status`", unspin, "status", "--json"))


def run(what: str, *command: str) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    except OSError as error:
        raise Refusal(f"{what} failed: {error.strerror}", UNAVAILABLE) from None
    if done.returncode:
        raise Refusal(f"{what} failed; the log says why", BAD_USE if done.returncode == 2 else UNAVAILABLE)
    return done.stdout


def append(variable: str, text: str) -> None:
    with open(os.environ.get(variable) or os.devnull, "a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
