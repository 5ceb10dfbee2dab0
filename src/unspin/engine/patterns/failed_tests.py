"""How test runners name a test that failed, matched against one stripped line in its own letter case.

The group `id` tells the test from all others. The group `name` is the part of it that is a name in the
project's code: parameters and descriptions are free text, which may hold a secret. The group `error` is
there if the runner tells an error from a failed check.
"""

from unspin.engine.patterns.pattern import Pattern

_PYTEST_ID = r"(?P<id>(?:[^\s:\[]++(?>(?:::\w++(?=::))*)::|(?=test))(?P<name>\w++)(?:\[.*?\])?"

# Each row means the name in its sample.
# fmt: off
FAILED_TESTS = (
    Pattern("pytest", "test_add", "failed|error", "FAILED tests/test_a.py::TestCart::test_add[1-2] - no",
            rf"(?:FAILED|(?P<error>ERROR)) {_PYTEST_ID}|\S*test\S*\.py|\S+::.+?)(?: - |\.\.\.$|$)"),
    Pattern("pytest-verbose", "test_add", "failed|error", "tests/test_a.py::test_add FAILED  [ 50%]",
            rf"(?=\S+::){_PYTEST_ID}) (?:FAILED|(?P<error>ERROR))\b"),
    Pattern("unittest", "test_add", "fail: |error: ", "FAIL: test_add (test_a.Cart.test_add) (n=2)",
            r"(?:FAIL|(?P<error>ERROR)): "
            r"(?P<id>(?P<name>test\w*+|\w++(?= \(\w+\.[\w.]+\)$))(?: \(.*)?)$"),
    Pattern("automake", None, "fail: ", "FAIL: checks/adds-tax.sh", r"FAIL: (?P<id>\w.*)"),
    Pattern("go", "TestAdd", "--- fail", "--- FAIL: TestAdd/two_items (0.00s)",
            r"--- FAIL: (?P<id>(?P<name>\w+)\S*)"),
    Pattern("cargo", "adds", "failed", "test cart::tests::adds ... FAILED",
            r"test (?P<id>(?>(?:\w++::)*)(?P<name>\w+)) \.\.\. FAILED$"),
    Pattern("tap", None, "not ok", "not ok 3 - adds tax", r"not ok \d+ (?:- )?(?!.*# TODO)(?P<id>.+)"),
    Pattern("bun", None, "(fail)", "(fail) cart > adds tax [0.2ms]", r"\(fail\) (?P<id>.+?)(?: \[\S+s\])?$"),
    Pattern("jest", None, "\u25cf", "\u25cf cart \u203a adds tax",
            r"\u25cf (?P<id>.+ \u203a .+|[a-z](?!\S*\.[a-z]).*|Test suite failed.*)"),
    Pattern("vitest", None, "fail ", "FAIL  a.test.ts > cart > adds tax", r"FAIL +(?P<id>\S+ > .+)"),
)
# fmt: on
