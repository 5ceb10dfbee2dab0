"""Parts of plans. Each job adds its name to the file `started`."""

import json
import shlex


def job(name, line, **more):
    keys = {"name": name, "command": f"echo {name} >> started; {line}", **more}
    return "[[job]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def says(answer):
    """A line of shell that prints this text, or this value as JSON."""
    return f"printf '%s\\n' {shlex.quote(answer if isinstance(answer, str) else json.dumps(answer))}"


def started(project):
    return (project / "started").read_text().split()


def listen(home):
    """Sets the person's notify command, and gives the file that it adds to."""
    (home / ".config/unspin").mkdir(parents=True, exist_ok=True)
    (home / ".config/unspin/unspin.toml").write_text('notify = "cat >> notified"')
    return home / "notified"
