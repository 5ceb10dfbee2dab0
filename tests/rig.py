"""Real agent hosts against a scripted model, through the rig in ../shared. The fixture is `rig`.

Run as root, the rig runs hosts as `nobody`, so all that they need is laid out in folders open to all.
"""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement

from tests import rig_guests
from tests.rig_guests import GUESTS

ROOT = Path(__file__).resolve().parent.parent
NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


class Outcome(NamedTuple):
    exit_code: int | None
    model_requests: int
    test_runs: int
    """How often the sample project's test really ran, in this run."""
    stdout: str
    stderr: str
    requests: list
    """For each model request, its `thread`, what was new in it (`shown`) and the `reply`."""
    sent: str
    """The whole of every request."""


class Rig:
    """A scratch home with the sample project in it, and an installed unspin."""

    def __init__(self, source, hosts, folder):
        self._source, self.hosts, self.folder = source, hosts, folder
        self.home = folder / "user"
        self.project = self.home / "project"
        self.environment = shared_environment()
        shutil.copytree(source / "project", self.project, copy_function=shutil.copyfile)
        self.project.chmod(0o755)
        subprocess.run(["git", "init", "-q", self.project], check=True)

    @property
    def program(self):
        """The `unspin` command that the host's user can run."""
        return self.environment / "bin" / "unspin"

    def own_environment(self):
        """From now on use an installation of unspin that this test may delete."""
        self.environment = make_environment(self.folder / "environment")
        return self.environment

    def host_program(self, host):
        program = self.hosts / (rig_guests.FOLDER if host in GUESTS else "") / "node_modules" / ".bin" / host
        if not program.exists():
            pytest.skip(f"needs {host} under $HOSTS")
        return program

    def wrapper(self, host, lines):
        """A shell script to start in place of the host. The rig looks for npm's packages above it."""
        modules = self.folder / "node_modules"
        (modules / "wrappers").mkdir(parents=True, exist_ok=True)
        for source, folder in [(self.hosts / "node_modules", modules), (self.hosts, self.folder)]:
            for entry in source.iterdir():
                if not (folder / entry.name).exists():
                    (folder / entry.name).symlink_to(entry)
        program = modules / "wrappers" / host
        program.write_text(f"#!/bin/bash\n{lines}\n")
        program.chmod(0o755)
        return program

    def unspin(self, *arguments, check=True, env=None):
        """Runs the command in the project, as the host's user."""
        hand_over(self.home)
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.project,
            env={"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **(env or {})},
            capture_output=True,
            text=True,
            **AS_USER,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def script(self, name):
        return json.loads((self._source / "scripts" / f"{name}.json").read_text())

    def run(self, host, script, *, program=None, timeout=300, **more):
        """`script` is a name, a list of steps or a whole script; `more` adds keys such as `env`."""
        script = self.script(script) if isinstance(script, str) else script
        script = {"steps": script} if isinstance(script, list) else script
        script, program = {**script, **more}, program or self.host_program(host)
        if host in GUESTS:
            host, script = "claude", rig_guests.as_claude(host, script, self, shared_cache())
        files = Path(tempfile.mkdtemp(dir=self.folder))
        (files / "script.json").write_text(json.dumps(script))
        runs_before = self._test_runs()
        options = {
            "--bin": program,
            "--workdir": self.project,
            "--home": self.home,
            "--script": files / "script.json",
            "--dump": files / "sent.jsonl",
            "--timeout": timeout,
        }
        words = [f"{name}={value}" for name, value in options.items()]
        driver = [sys.executable, "-B", self._source / "drive.py", host, *words]
        done = subprocess.run(driver, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        result |= {"test_runs": self._test_runs() - runs_before, "sent": (files / "sent.jsonl").read_text()}
        return Outcome(*(result[field] for field in Outcome._fields))

    def _test_runs(self):
        counter = self.home / "runs"
        return len(counter.read_text()) if counter.exists() else 0


@pytest.fixture
def rig(shared):
    hosts = Path(os.environ.get("HOSTS", ""))
    if not hosts.is_absolute() or not (hosts / "node_modules").is_dir():
        pytest.skip("needs the agent hosts: set HOSTS to the folder that npm installed them in")
    folder = open_folder()
    yield Rig(shared / "hosts" / "rig", hosts, folder)
    shutil.rmtree(folder, ignore_errors=True)


def open_folder():
    """Its name must not hold the product's: hosts tell the model where they work."""
    folder = Path(tempfile.mkdtemp(prefix="rig-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


def hand_over(folder):
    if AS_USER:
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)


@functools.cache
def shared_environment():
    folder = open_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return make_environment(folder / "environment")


@functools.cache
def shared_cache():
    folder = open_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    hand_over(folder)
    return folder


def make_environment(folder, extra=""):
    """A virtual environment with a copy of unspin and of its dependencies. It needs no network."""
    subprocess.run([_open_python(), "-m", "venv", "--without-pip", folder], check=True)
    python = folder / "bin" / "python"
    (packages,) = folder.glob("lib/*/site-packages")
    shutil.copytree(
        ROOT / "src" / "unspin", packages / "unspin", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(ROOT / "skills", packages / "unspin" / "skills")
    for distribution in _with_dependencies("unspin", extra).values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__", "unspin"}:
            source = Path(distribution.locate_file(top))
            if source.is_dir():
                shutil.copytree(source, packages / top, dirs_exist_ok=True)
            elif source.suffix in (".py", ".so"):
                shutil.copy2(source, packages)
    subprocess.run([python, "-m", "compileall", "-qq", packages / "unspin"])
    program = folder / "bin" / "unspin"
    program.write_text(f"#!{python}\nimport sys\nfrom unspin.__main__ import main\nsys.exit(main())\n")
    program.chmod(0o755)
    return folder


def _open_python():
    """The system's Python if it is new enough, since one under root's home is closed to `nobody`."""
    check = "import sys; sys.exit(sys.version_info < (3, 11))"
    usable = os.path.exists("/usr/bin/python3") and subprocess.call(["/usr/bin/python3", "-c", check]) == 0
    return "/usr/bin/python3" if usable and AS_USER else sys.executable


def _with_dependencies(name, *extras):
    distribution = metadata.distribution(name)
    found = {distribution.name: distribution}
    for requirement in map(Requirement, distribution.requires or ()):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            found |= _with_dependencies(requirement.name, *requirement.extras)
    return found
