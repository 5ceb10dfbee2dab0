"""The `unspin` command."""

import gc
import sys


def main() -> int:
    arguments = sys.argv[1:]
    # Hosts start the hook around every tool call, so it must not wait for the command line's libraries.
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        return _hook(arguments[1:])
    from unspin.cli.app import main as run_command

    return run_command(arguments)


def plugin_main() -> int:
    """The plugin's command, which has only the standard library."""
    if sys.argv[1:2] == ["hook"]:
        return _hook(sys.argv[2:])
    from unspin.plain_cli.commands import main as run_command

    return run_command(sys.argv[1:])


def _hook(arguments: list[str]) -> int:
    # The process is over in a moment, and collecting garbage, on the way and at exit, would add a sixth.
    gc.disable()
    from unspin.resident.client import main as run_hook

    exit_code = run_hook(arguments)
    gc.freeze()
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
