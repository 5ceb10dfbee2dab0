"""Names for a call and its failure that may go into a committed file.

Masking can miss a secret, so these take no free text: only names in code, and words from a fixed list.
"""

from __future__ import annotations

from unspin.engine.observe.calls import Call
from unspin.engine.observe.failure_lines import FailedTest, failed_tests
from unspin.engine.observe.shell import programs_in
from unspin.engine.observe.shell_words import SHELLS
from unspin.engine.observe.wrappers import result_of
from unspin.engine.secrets import masked
from unspin.engine.text import LazyPattern

_LONGEST = 60
_TESTS_NAMED = 3
_READ = 2000
# Any other first word may be a password that was typed at the wrong prompt.
_PROGRAMS = frozenset(
    "ansible awk aws az bazel bun bundle cargo cat clang cmake composer ctest curl deno diff docker dotnet "  # noqa: SIM905
    "echo eslint false find gcc gcloud gh git go gradle grep head helm java javac jest jq kubectl ls make "
    "mix mvn mypy mysql node npm npx php pip pnpm poetry ps psql pytest python python3 rake rg rspec ruby "
    "ruff sed sleep ssh swift systemctl tail terraform tox tsc uv vitest wget yarn".split()
)
_PREPARING = ("", ".", "cd", "export", "set", "sleep", "source")
_SCRIPT = LazyPattern(r"[a-z][a-z_-]{0,30}(\.(?:sh|py|js|ts|rb|ps1))?")
_TOOL = LazyPattern(r"[A-Za-z_.-]{1,60}")
_EXCEPTION = LazyPattern(r"(?m)(?:^|^E +|\.)((?:[A-Z]{1,4}[a-z]{0,14}){1,5}(?:Error|Exception))(?::|$)")


def name_of_call(call: Call) -> str:
    """The tool, or the program of a command if it is a well-known one or a script."""
    if not call.command:
        return call.tool if _TOOL.regex.fullmatch(call.tool) else "a tool"
    return name_of_command(call.text)


def name_of_command(command: str) -> str:
    programs = programs_in(command[:_READ]) or [""]
    name = next((each for each in programs if each not in _PREPARING), programs[-1])
    script = _SCRIPT.regex.fullmatch(name)
    is_safe = name in _PROGRAMS or name in SHELLS or (script and (script[1] or f"./{name}" in command))
    return name if is_safe else "a command"


def name_of_test(test: FailedTest) -> str:
    """A test's name without the parts that hold digits, since generated names hold their values."""
    parts: list[str] = []
    given = test.name[:_LONGEST].split("_")
    for part in given:
        if part.isdigit() and len(part) <= 3:
            parts += [part, *"…" * (len(parts) + 1 < len(given))]
            break
        parts.append(part if part.isalpha() or not part else "…")
    return "_".join(parts) + "[…]" * (f"{test.name}[" in test.id) if test.name else "a test"


def name_of_exception(output: str) -> str:
    """The class of the last exception in the output, if it shows one."""
    is_hinted = "Error" in output or "Exception" in output
    return "".join(_EXCEPTION.regex.findall(output[-_READ:])[-1:]) if is_hinted else ""


def name_of_failure(output: str) -> str:
    """The first tests that failed, or else the exception. Empty if the output names neither."""
    output = result_of(output).text
    names = list(dict.fromkeys(map(name_of_test, failed_tests(output))))
    more = f" and {len(names) - _TESTS_NAMED:,} more" * (len(names) > _TESTS_NAMED)
    return masked(", ".join(names[:_TESTS_NAMED]) + more or name_of_exception(output))
