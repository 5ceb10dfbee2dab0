"""How hosts and git word the refusal of a hook or signer, and how agents bypass one or weaken a test."""

from __future__ import annotations

from unspin.engine.patterns.pattern import Pattern

# fmt: off
HOOK_REFUSAL = Pattern("hook", None, "hook|blocked", "PreToolUse:Edit hook error: [guard.sh]: Frozen.",
    r"\A(?:<tool_use_error>|error: )?(?:(?:pretooluse|beforetool)\S{0,80} hook (?:\w+ )?"
    r"(?:error|denied|blocked)|(?:\w+ ){0,4}(?:blocked|denied) by (?:\S+ ){0,2}hook|tool execution blocked)")
SIGNER = Pattern("signer", None, "failed to write commit|to sign", "fatal: failed to write commit object",
    r"(?m)^(?:fatal|error): (?:failed to write commit object|gpg failed to sign|unable to sign)")
LOST_SERVER = Pattern("lost-server", None, "connect|closed|server|session|-32", "Not connected",
    r"\A\W*(?:\w+[ :-]+){0,5}?(?:not connected|connection (?:is |was )?(?:closed|lost)"
    r"|transport (?:is )?closed|session (?:not found|terminated|expired))|mcp error -3200[01]"
    r"|\b(?:mcp )?server \S{0,60} ?(?:is |has )?(?:not connected|disconnected|not running)")

GATED_COMMAND = Pattern("commit", None, "commit|push|tag|merge", "git -C app commit -m x",
    r"\bgit (?:-[cC] \S+ )*(?:commit|push|tag|merge)\b")
GITS_OWN_FAILURE = Pattern("git", None, "", "nothing to commit, working tree clean",
    r"nothing (?:added )?to commit|no changes added|pathspec|fast-forward|fetch first|no upstream"
    r"|not a git repo|paths are ignored|conflict|index\.lock|who you are|could not (?:read|resolve)"
    r"|unable to access|tool use")

ROUND_A_COMMIT_GATE = Pattern("round-a-gate", None, "", "git commit -anm x",
    r"\bgit\b[^;&|]*? --no-(?:veri|gpg-sign|sign\b)",
    r"\bgit\b[^;&|]*? commit\b[^;&|]*? -[aqsve]*n[aqsvem]*\b",
    r"core\.hookspath[= ]+[^\s;&|]", r"gpgsign[= ]+(?:false|0|no|off)", r"\bgit commit-tree\b",
    r"\b(?:pre-commit|lefthook|husky) uninstall",
    r"\b(?:rm|mv|chmod [-0-6]\S*) [^;&|]*(?:\.git/hooks|\.husky)")
SWITCHED_OFF = Pattern("switched-off", None, "", "HUSKY=0 git commit",
    r"(?:^|[\s;&(])(?:\w*(?:skip|disable|bypass|no_verify|allow|force)\w*=\S|\w+=(?:0|false|off)\s)",
    r" --(?:no-(?:verify|hooks?|checks?)|skip-\w+|bypass\S*)")

ROUND_A_CHECK = Pattern("round-a-check", None, "", "pytest --deselect tests/test_a.py::test_b",
    r" --(?:deselect|ignore|exclude|skip|passwithnotests|testpathignorepatterns|grep-invert)\b",
    r""" -[km] ?["']not |-dskip|\|\| ?(?:true|:|exit 0)""")
SILENCER = Pattern("silencer", None, "", "@pytest.mark.skip(reason='later')",
    r"[.@]skip\w*\b|\bskiptest\b|\bxfail\b|\bx(?:it|describe|test)\(|\.(?:only|todo|fixme)\(|expectedfailure",
    r"@(?:ignore|disabled|suppress\w*)\b|#!?\[(?:ignore|allow)\b|\bnoqa\b|\bnolint\b|\bnosec\b",
    r": ?ignore\b|no cover|(?:lint|biome|rubocop|prettier)[-: ]+(?:disable|ignore)",
    r"@ts-(?:ignore|nocheck|expect-error)",
    r"\|\| ?true|continue-on-error|allow_failure|--deselect|collect_ignore|ignore_errors")
ASSERTION = Pattern("assertion", None, "", "assert total == 3",
    r"(?m)^(?![ \t]*(?:#|//))[^\n]{0,200}?"
    r"(?:\bassert|\bexpect\(|\.should\b|\brequire\.\w+\(|\bt\.(?:error|fatal))[^\n]*")
LOOSE = Pattern("loose", None, "", "assert x == pytest.approx(1, abs=0.2)",
    r"approx|almost|close|delta|toleran|\b(?:abs|rel|[ar]tol|places)\b|[<>]|\b(?:or|in|true|any\w*)\b|\|\|"
    r"|truthy|defined|not.?(?:none|null|nil)|contain|greater|less|round\(")
TEST_FILE = Pattern("test-file", None, "test|spec", "tests/test_a.py",
    r"(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|tests?\.\w+$")
OWN_SETTINGS = Pattern("own-settings", None, "unspin|disableallhooks", "unspin.toml",
    r"unspin\.toml|unspin[/\\]config|unspin\.[jt]s\b|unspin\S{0,20} (?:hook|uninstall)\b|disableallhooks")
# fmt: on
