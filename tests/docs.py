"""The pages of the manual and their code blocks. The first line of a block says which test runs it.

| opens with            | is                                                 | run by            |
| python, sh            | a program or a script, in a scratch project        | test_docs.py      |
| KIND title="PATH"     | a file, which is written there for later blocks    | test_docs.py      |
| sh host=NAME          | a script that needs a real agent host              | test_docs_real.py |
| sh in=clone           | a script that builds or installs unspin in a clone | test_packaging.py |
| text, toml, json, ... | only shown, so it must hold no command to type     |                   |

A page's blocks run in order. A command that is meant to fail ends in `# exits N`.
"""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)(.*)\n((?s:.*?))^```$", re.MULTILINE)
_EXPECTED_EXIT = re.compile(r" +# exits (\d+)\b.*")


class Block(NamedTuple):
    language: str
    attributes: str
    body: str

    @property
    def title(self):
        return self._attribute(r'title="([^"]+)"')

    @property
    def host(self):
        return self._attribute(r"host=(\w+)")

    @property
    def is_in_clone(self):
        return self.attributes == "in=clone"

    @property
    def runs_anywhere(self):
        return self.language in ("python", "sh") and not self.attributes

    @property
    def script(self):
        """For Bash. It stops at the first command whose exit code is not the one that the page gives."""
        return "set -e\n" + _EXPECTED_EXIT.sub(r" && code=0 || code=$?; test $code = \1", self.body)

    def write_into(self, project):
        (project / self.title).parent.mkdir(parents=True, exist_ok=True)
        (project / self.title).write_text(self.body, encoding="utf-8")

    def _attribute(self, pattern):
        found = re.fullmatch(pattern, self.attributes)
        return found[1] if found else None


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [Block(language, attributes.strip(), body) for language, attributes, body in found]


def prose_of(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def copy_examples(project):
    shutil.copytree(ROOT / "examples", project / "examples", dirs_exist_ok=True)
