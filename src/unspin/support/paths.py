"""Where unspin keeps and finds things. The hook's client imports this, so it imports next to nothing."""

import _socket
import os
import sys

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SETTINGS_NAME = "unspin.toml"
_SECONDS_TO_CONNECT = 2.0
LEDGER_NAME = "strikes.jsonl"
_PROJECT_MARKERS = (".git", ".hg", ".jj", SETTINGS_NAME, LEDGER_NAME)


def home_folder() -> str:
    home = os.path.expanduser("~")
    if not os.path.isabs(home):
        raise _unavailable("there is no home folder: set HOME, or UNSPIN_HOME to a folder for unspin's state")
    return home


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise _unavailable("the working folder no longer exists; change to one that does") from None


def state_folder() -> str:
    if chosen := os.environ.get("UNSPIN_HOME"):
        return os.path.abspath(chosen)
    return _user_folder("XDG_STATE_HOME", "LOCALAPPDATA", ".local", "state")


def make_private(folder: str) -> None:
    """Make a folder inside the state folder, both readable only by their owner."""
    for each in (os.path.dirname(folder), folder):
        os.makedirs(each, mode=0o700, exist_ok=True)


def user_settings_file() -> str:
    return os.path.join(_user_folder("XDG_CONFIG_HOME", "APPDATA", ".config"), SETTINGS_NAME)


def project_folder(start: str) -> str:
    """The nearest folder from `start` upwards with a repository, settings or a ledger; else `start`."""
    folder = start = os.path.abspath(start)
    while not is_project(folder):
        folder, child = os.path.dirname(folder), folder
        if folder == child:
            return start
    return folder


def is_project(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, marker)) for marker in _PROJECT_MARKERS)


def holds_home(folder: str) -> bool:
    """Whether this is the home folder or one above it."""
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.join(home, "").startswith(os.path.join(os.path.realpath(folder), ""))


def main_checkout(project: str) -> str:
    """For a linked git worktree, the checkout that it was made from. For any other folder, that folder."""
    try:
        with open(os.path.join(project, ".git"), "rb") as file:
            link = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
        worktrees = os.path.dirname(os.path.realpath(os.path.join(project, link)))
    except (OSError, ValueError):
        return project
    repository, name = os.path.split(worktrees)
    # A submodule has such a file too, and a bare repository has no checkout.
    is_linked = name == "worktrees" and os.path.basename(repository) == ".git"
    return os.path.dirname(repository) if is_linked else project


def own_python(module: str, *arguments: str) -> list[str]:
    """The command that runs a module of this copy of unspin, with the standard library and nothing else."""
    program = "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
    program += "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    return [sys.executable, "-I", "-S", "-c", program, os.path.dirname(PACKAGE_FOLDER), module, *arguments]


def _unavailable(message: str) -> Exception:
    from unspin.errors import Unavailable

    return Unavailable(message)


def _user_folder(xdg_variable: str, windows_variable: str, *under_home: str) -> str:
    base = os.environ.get(windows_variable if sys.platform == "win32" else xdg_variable, "")
    if not os.path.isabs(base):
        base = os.path.join(home_folder(), *under_home)
    return os.path.join(base, "unspin")


def socket_in(folder: str, name: str, *, listen: bool = False) -> _socket.socket:
    """Connect to a Unix socket, or listen on it. Raises unless only this user can open the folder."""
    here = os.getcwd()
    os.chdir(folder)  # a socket's path is limited to about 100 bytes
    opened = _socket.socket(_socket.AF_UNIX)
    try:
        status = os.stat(".")
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is open to others")
        if listen:
            opened.bind(name)
            os.chmod(name, 0o600)
            opened.listen(128)
        else:
            opened.settimeout(_SECONDS_TO_CONNECT)
            opened.connect(name)
    except OSError:
        opened.close()
        raise
    finally:
        os.chdir(here)
    return opened
