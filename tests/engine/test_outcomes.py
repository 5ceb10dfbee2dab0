import json

import pytest

from tests.engine.steps import edit, read, shell, tool
from unspin.engine.events import Step
from unspin.engine.observe.observation import observe
from unspin.engine.observe.outcomes import telling_lines
from unspin.engine.patterns import signs

FAILED_RUNS = [
    "  1 failed\n    [chromium] a.spec.ts:3:1\n  4 passed (8.6s)",
    " 410 pass\n 2 fail\nRan 412 tests across 3 files.",
    "FAIL\tshop/cart\t0.1s\nok  \tshop/tax\t0.2s",
    "[lint] * unused: 1\n[lint] ERROR task failed",
    "Found 3 errors (2 fixed, 1 remaining).",
    "Finished in 0.02 seconds\n5 examples, 1 failure",
    "3 runs, 4 assertions, 0 failures, 1 errors, 0 skips",
    "FAILURES!\nTests: 4, Assertions: 6, Failures: 1.",
    "[ERROR] Failed to execute goal on project till\n[ERROR] \n[ERROR] -> [Help 1]",
    "FAILURE: Build failed with an exception.\n\nBUILD FAILED in 3s",
    "Program.cs(9,13): error CS0103: No 'x'\n    0 Warning(s)\n    1 Error(s)\n\nTime Elapsed",
    "Failed!  - Failed:     1, Passed:     7, Skipped:     0, Total:     8",
    "test result: FAILED. 3 passed; 1 failed; 0 ignored",
    "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "✖ 3 problems (3 errors, 0 warnings)",
    "  4 passing (12ms)\n  1 failing\n\n  1) cart\n     at Context.<anonymous> (test.js:4:9)",
    "╷\n│ Error: Unsupported argument\n│ \n│   on main.tf line 3\n╵",
    'Error from server (NotFound): pods "web" not found',
    "docker: Error response from daemon: pull access denied for shop.",
    'ERROR:  relation "orders" does not exist\nLINE 1: select * from orders',
    "Parse error: no such table: orders",
    "** (CompileError) lib/cart.ex:4: undefined function total/1",
    "app.rb:3:in `<main>': undefined local variable or method `x' for main:Object (NameError)",
    "PHP Fatal error:  Uncaught Error: Call to undefined function total() in /app/a.php:3",
    "Can't locate Cart.pm in @INC (you may need to install the Cart module) at run.pl line 2.",
    "Ran 3 tests in 0.001s\n\nFAILED (errors=1)",
    "no tests ran in 0.01s\nERROR: file or directory not found: test_x.py",
    "/usr/bin/python3: No module named cart",
    "/usr/bin/ld: main.o: undefined reference to `total'\ncollect2: error: ld returned 1 exit status",
    "web : ok=2 changed=0 unreachable=0 failed=1 skipped=0",
    "Error in library(cart) : there is no package called 'cart'\nExecution halted",
    "ninja: build stopped: subcommand failed.",
    "lua: a.lua:3: attempt to call a nil value (global 'total')\nstack traceback:\n\t[C]: in ?",
    '{"level":"error","msg":"cannot open the queue"}',
]
PASSED_RUNS = [
    "error: Database connection failed\n\n 412 pass\n 0 fail\nRan 412 tests across 3 files.",
    "Failed to fetch: logged on purpose\n--- PASS: TestFetch (0.01s)\nPASS\nok  \tshop\t0.4s",
    "Found 2 errors (2 fixed, 0 remaining).",
    "",
    "5 examples, 0 failures",
    "test result: ok. 4 passed; 0 failed; 0 ignored",
    "Tests run: 12, Failures: 0, Errors: 0, Skipped: 1\n[INFO] BUILD SUCCESS",
    "Build succeeded.\n    2 Warning(s)\n    0 Error(s)",
    "Passed!  - Failed:     0, Passed:     8, Skipped:     0, Total:     8",
    "✖ 2 problems (0 errors, 2 warnings)",
    "test_error_is_raised ... ok\nValueError: logged on purpose\n\nRan 2 tests in 0.001s\n\nOK",
    "ERROR: first try timed out, trying again\nSuccessfully installed cart-1.0",
    "ok  \texample.org/errors\t0.003s",
    "main.c:3:9: warning: unused variable 'error' [-Wunused-variable]",
    "Success: no issues found in 12 source files",
    "web : ok=3 changed=1 unreachable=0 failed=0 skipped=0",
    "Apply complete! Resources: 1 added, 0 changed, 0 destroyed.",
    "Added 3 error handlers",
    '{"status":"ok","error":null,"errors":[]}',
]


def outcome(step):
    return observe(step).outcome


@pytest.mark.parametrize("sign", signs.SIGNS, ids=lambda sign: sign.name)
def test_no_earlier_sign_takes_a_signs_sample(sign):
    assert [found for found, _ in telling_lines(sign.sample)] == [sign]


@pytest.mark.parametrize("output", FAILED_RUNS)
def test_a_failure_is_read_from_text_alone(output):
    assert outcome(shell("./check 2>&1 | tail", output)) in ("failure", "blocked")


@pytest.mark.parametrize("output", PASSED_RUNS)
def test_a_pass_that_mentions_errors_is_a_pass(output):
    assert outcome(shell("./check 2>&1 | tail", output)) == "success"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (shell("pytest | tail -3", "1 failed in 0.1s", 0), "failure"),
        (shell("./report", "ERROR: 3 rows were skipped", 0), "success"),
        (shell("curl -i localhost/x", "HTTP/1.1 404 Not Found", 0), "failure"),
        (shell("cat app.log", "Traceback (most recent call last):\nKeyError: 'a'"), "success"),
        (shell("cat app.log", "cat: app.log: No such file or directory"), "failure"),
        (shell("grep -r total src", "", 1), "success"),
        (shell("grep -r total src", "grep: src: No such file or directory", 2), "failure"),
        (shell("diff a b", "1c1\n< a\n---\n> b", 1), "success"),
        (shell("./check", "", 1), "failure"),
        (shell("git status", "fatal: not a git repository"), "failure"),
        (read("errors.md", "Error: this page explains errors.\n" + "text " * 200), "success"),
        (edit("a.py", "x", "y", "String to replace not found in file."), "failure"),
        (tool("get_order", "Error: order not found", id=4), "failure"),
        (tool("get_order", '{"isError": true, "content": []}', id=4), "failure"),
        (tool("get_order", json.dumps({"type": "text", "text": "Failed to load order"}), id=4), "failure"),
        (tool("push_files", "missing required parameter: owner"), "failure"),
        (tool("search", "Ten ways to handle an error in Go", query="errors"), "success"),
        (Step("get_order", {}, "no", error=True), "failure"),
    ],
)
def test_the_kind_of_call_decides_what_its_text_means(step, expected):
    assert outcome(step) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Exit code 2\nno luck", "failure"),
        ("Chunk ID: 4f\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\nno luck", "failure"),
        ("Chunk ID: 4f\nWall time: 9 seconds\nProcess running with session ID 7\nOutput:\n", "waiting"),
        ("Script failed\nWall time 0.1 seconds\nOutput:\nno luck", "failure"),
        ("<returncode>1</returncode>\n<output>\nno luck\n</output>", "failure"),
        ("[exit_code=1]no luck", "failure"),
        ("<tool_use_error>no luck</tool_use_error>", "failure"),
        (
            "<untrusted_context>\nOutput: no luck\nExit Code: 1\nProcess Group PGID: 8\n</untrusted_context>",
            "failure",
        ),
        ("<persisted-output>\nSaved to /tmp/a1\nno luck", "success"),
        ("no luck\nagentId: a1\n<usage>tokens: 9</usage>", "success"),
        ("no luck\n[The command completed with exit code 1.]", "failure"),
        ("no luck\n(Command exited with code 1)", "failure"),
        ("no luck\nExit Code: 1", "failure"),
        ("Command: a\nDirectory: b\nOutput: no luck\nError: (none)\nExit Code: 0\nSignal: (none)", "success"),
    ],
)
def test_a_hosts_wrapper_is_taken_off_and_its_exit_code_kept(output, expected):
    seen = observe(shell("./check", output))
    assert (seen.outcome, seen.result.text) == (expected, "" if expected == "waiting" else "no luck")


def test_an_exit_code_is_found_inside_json():
    assert (
        outcome(shell("./check", json.dumps({"output": "no luck", "metadata": {"exit_code": 3}})))
        == "failure"
    )


@pytest.mark.parametrize(
    ("output", "obstacle"),
    [
        ("mkdir: cannot create directory '/srv/a': Permission denied", "permission"),
        ("touch: cannot touch 'a': Read-only file system", "permission"),
        ("PreToolUse:Bash hook error: deploys are frozen", "hook"),
        ("Output redirection to '/p/x' needs approval.", "permission"),
        ("ls in '/etc' was blocked. For security, only the project may be listed.", "permission"),
        ("sudo: a password is required", "permission"),
        ("HTTP 403 Forbidden", "permission"),
        ("Error: invalid api key", "login"),
        ('{"status": 429, "code": "daily_quota_exceeded"}', "quota"),
        ("curl: (56) Recv failure: Connection reset by peer", "passing"),
        ("curl: (6) Could not resolve host: example.org", "unreachable"),
        ("E   assert response.text == 'Permission denied'\n1 failed", ""),
    ],
)
def test_a_refusal_is_told_from_a_failure_of_the_work(output, obstacle):
    seen = observe(shell("./deploy", output, 1))
    assert (seen.outcome, seen.obstacle) == ("blocked" if obstacle else "failure", obstacle)


@pytest.mark.parametrize("phrase", signs.CHALLENGE.hints)
def test_a_bot_check_is_a_refusal_but_an_article_about_them_is_not(phrase):
    assert observe(tool("browser_click", f"Please: {phrase.title()}", ref=1)).obstacle == "challenge"
    assert outcome(tool("web_fetch", f"{phrase}\n{'On bot checks. ' * 400}", url="x")) == "success"


@pytest.mark.parametrize(
    "output",
    ["Status: RUNNING", '{"state": "queued"}', "The job is still running.", "web-1   0/1   Pending   0"],
)
def test_a_job_that_is_still_running_is_a_wait(output):
    assert outcome(shell("jobs-cli show 7", output)) == "waiting"


@pytest.mark.parametrize(
    ("command", "expected"), [("bun test 2>&1", "success"), ("bun test && bun run lint | tail", "failure")]
)
def test_an_error_after_a_green_summary_counts_only_if_something_else_ran(command, expected):
    assert outcome(shell(command, " 4 pass\n 0 fail\nerror: no connection")) == expected


@pytest.mark.parametrize("answer", ["HTTP 401 Unauthorized", "403 Forbidden", "Status code: 500"])
def test_a_servers_refusal_is_no_success_though_the_client_exits_with_0(answer):
    assert observe(shell("python probe.py", answer, 0)).failed


@pytest.mark.parametrize(
    ("command", "expected"), [("git commit -am Tax", "success"), ("./check; git diff --stat", "failure")]
)
def test_a_commit_that_went_through_is_a_success_whatever_its_hooks_logged(command, expected):
    assert outcome(shell(command, "error: no connection\n 1 file changed, 4 insertions(+)")) == expected
