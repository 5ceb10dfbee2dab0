"""Patterns that find the most informative line of a failure, in lower case, and the names in it."""

from unspin.engine.patterns.pattern import Pattern

# fmt: off
# It says only that there was an error, or where to read on.
AFTERWORD = Pattern("afterword", None, "", "error: could not compile `shop` due to 1 previous error",
    r"could not compile|aborting due to|to rerun pass|ld returned|complete log of this run|task failed",
    r"(?:exited|failed) with (?:exit )?(?:code|status)|^npm (?:error|err!)(?:$| (?:code|path|errno|syscall))",
    r"^\W*(?:error|fail|failed|failures?)\W*$|^traceback \(|^fatal: failed to write commit")
# An assertion that failed, or a linter's finding, which need not hold the word "error".
FINDING = Pattern("finding", None, "", "views.py:2:12: F821 Undefined name `render`",
    r"^e {2,}[^\s+?-]|^expect\(|^assertion `|^(?:\[\S+\] )?\S+\.\w+:\d+:\d+: (?!warning|note)",
    r"^\S+_test\.go:\d+: .*(?:want|expected|got|should)|^[a-z]{1,4}\d{3,4} (?:\[\*\] )?\S")
FAILED_TEST = Pattern("failed-test", None, "error: ", "ERROR: test_owner (test_bank.BankTest)",
    r"^error: \w+ \([\w.]+\)$")
# A failed comparison may quote any words at all.
COMPARISON = Pattern("comparison", None, "assert|expect(", "AssertionError: expected call not found.")

PLAIN_NAME = Pattern("plain-name", None, "", "notes.txt", r"\w[._]\w|[/@]|^-|[a-z][A-Z\d]")
NO_NAME = Pattern("no-name", None, "", "ENOENT",
    r"E[A-Z]{3,10}|\w*(?:Error|Exception)|\d+",
    r"(?i:error|fatal|warning|file|path|directory|command|module|page|the|it|is|was|not|but|and|or)")
# fmt: on
