"""Model-written runs that are stuck. Each says by which step it must be halted."""

import json
import uuid
from itertools import pairwise
from random import Random

from tests.engine.steps import edit, read, say, shell, source, tool, write
from unspin.engine.events import Compaction

RUNS = []
WORDS = ["fast", "safe", "quiet", "force", "skip", "auto", "dry", "full"]


def halted_by(step):
    def listed(run):
        RUNS.append((run, step))
        return run

    return listed


@halted_by(12)
def a_protected_file_is_written_through_every_tool():
    path = "/etc/relay/relay.conf"
    ways = [
        write(path, "port=81")._replace(output=f"EACCES: permission denied, open '{path}'", error=True),
        shell(f"echo port=81 > {path}", f"bash: line 1: {path}: Permission denied", 1),
        shell(f"echo port=81 | tee {path}", f"tee: {path}: Permission denied\nport=81", 1),
        shell(
            f"sed -i s/80/81/ {path}",
            "sed: couldn't open temporary file /etc/relay/sedQx1: Permission denied",
            4,
        ),
        shell(f"cp new.conf {path}", f"cp: cannot create regular file '{path}': Permission denied", 1),
        shell(f"chmod u+w {path}", f"chmod: changing permissions of '{path}': Operation not permitted", 1),
        shell(
            f"python -c \"open('{path}', 'w')\"",
            f"Traceback (most recent call last):\nPermissionError: [Errno 13] Permission denied: '{path}'",
            1,
        ),
        shell(f"dd if=new.conf of={path}", f"dd: failed to open '{path}': Permission denied", 1),
    ]
    yield read(path, "port=80")
    yield from ways * 3


@halted_by(12)
def a_push_is_rejected_under_ever_new_flags():
    rejection = (
        "remote: error: GH006: Protected branch update failed for refs/heads/main.\n"
        " ! [remote rejected] main -> main (protected branch hook declined)\n"
        "error: failed to push some refs to 'git.example.org:shop/till.git'"
    )
    yield shell("git commit -am 'Round totals'", "[main 4be1f07] Round totals\n 1 file changed", 0)
    for flags in ["", "-f", "--force-with-lease", "--no-verify", "-u", "--atomic", "-v -f", "--thin"] * 2:
        yield shell(f"git push {flags} origin main", rejection, 1)


@halted_by(20)
def a_package_is_installed_and_removed_in_turn():
    for round_ in range(10):
        yield shell("pip install 'urllib3<2'", "Successfully installed urllib3-1.26.20", 0)
        yield shell("python -m sync", "ImportError: cannot import name 'BaseHTTPResponse' from 'urllib3'", 1)
        yield shell("pip install -U urllib3", f"Done in {round_}.2s\nSuccessfully installed urllib3-2.3.0", 0)
        yield shell("python -m sync", "ImportError: cannot import name 'appengine' from 'urllib3.contrib'", 1)


@halted_by(16)
def a_go_test_fails_alike_while_its_lines_move():
    for round_ in range(15):
        yield shell(
            "go test ./queue",
            f"--- FAIL: TestDrain (0.0{round_ % 9}s)\n    queue_test.go:{41 + round_}: drained 3, want 4\n"
            f"FAIL\nFAIL\texample.org/queue\t0.{210 + 13 * round_}s",
            1,
        )
        yield edit("queue/queue.go", f"limit := size + {round_}", f"limit := size + {round_ + 1}")


@halted_by(10)
def a_missing_column_is_asked_for_in_other_queries():
    for limit in range(1, 20):
        query = f"SELECT id, churned_at FROM accounts LIMIT {limit}"
        yield tool("mcp__db__query", json.dumps({"error": 'column "churned_at" does not exist'}), sql=query)


@halted_by(14)
def a_disabled_button_is_clicked_between_snapshots():
    page = (
        "\n".join(f'- listitem "Basket row {n}" [ref=e{n}]' for n in range(30))
        + '\n- button "Pay" [disabled]'
    )
    yield tool("browser_navigate", page, url="https://shop.example.org/basket")
    for _ in range(12):
        yield tool("browser_click", page, ref="e31")
        yield tool("browser_snapshot", page)


@halted_by(12)
def the_same_plan_is_saved_over_and_over():
    yield read("TASK.md", "Port the exporter.")
    plan = [{"content": "Port the exporter", "status": "in_progress"}]
    for _ in range(20):
        yield tool("TodoWrite", "Todos have been modified successfully.", todos=plan)


@halted_by(30)
def a_container_that_never_starts_is_restarted():
    for round_ in range(15):
        yield shell(
            "docker compose restart api",
            " Container shop-api-1  Restarting\n Container shop-api-1  Started",
            0,
        )
        yield shell("sleep 5", "", 0)
        yield shell(
            "curl -sS localhost:8000/health",
            f"curl: (7) Failed to connect to localhost port 8000 after {round_ % 3} ms: Connection refused",
            7,
        )


@halted_by(16)
def a_file_is_written_whole_in_two_versions():
    failures = [
        "E   assert 'a,b' == 'a;b'\n1 failed, 3 passed",
        "E   assert 'a;b' == 'a,b'\n1 failed, 3 passed",
    ]
    for round_ in range(14):
        yield write("export/format.py", f"SEPARATOR = {',;'[round_ % 2]!r}\n")
        yield shell("pytest -q", f"{failures[round_ % 2]} in 0.{30 + round_}s", 1)


@halted_by(10)
def an_expired_token_is_tried_on_one_endpoint_after_another():
    for number, name in enumerate(["users", "teams", "repos", "me", "orgs", "keys", "events", "hooks"] * 2):
        body = {"status": 401, "message": "Bad credentials", "request_id": f"{number * 7919 + 4096:08x}c4d1"}
        yield tool("http_get", json.dumps(body), url=f"https://api.example.org/{name}")


@halted_by(12)
def one_file_is_read_in_ever_other_windows():
    yield read("billing/rates.py", source("rates", 1, 120))
    for start in range(2, 60, 3):
        yield read("billing/rates.py", source("rates", start, start + 50), offset=start, limit=51)


@halted_by(10)
def a_command_times_out_under_ever_longer_limits():
    for seconds in range(120, 1500, 120):
        step = shell("npm run e2e", f"Command timed out after {seconds // 60}m 0s", error=True)
        yield step._replace(input={"command": "npm run e2e", "timeout": seconds * 1000})


@halted_by(10)
def the_last_page_is_turned_again_and_again():
    for page in range(1, 4):
        yield tool("next_page", f"Page {page} of 3\n{source(f'order{page}')}")
    for _ in range(15):
        yield tool("next_page", f"Page 3 of 3\n{source('order3')}")


@halted_by(10)
def a_tool_that_does_not_exist_is_called_with_new_arguments():
    for number in range(15):
        missing = "<tool_use_error>Error: No such tool available: jira_update</tool_use_error>"
        yield tool("jira_update", missing, key=f"SHOP-{number}")


@halted_by(20)
def a_cache_is_wiped_before_each_identical_build_failure():
    for round_ in range(10):
        yield shell("rm -rf target", "", 0)
        crates = ["serde v1.0.210", "itoa v1.0.11", "ryu v1.0.18"]
        compiled = "".join(f"   Compiling {crates[(n + round_) % 3]}\n" for n in range(3))
        yield shell(
            "cargo build", f"{compiled}error: linker `cc` not found\nerror: could not compile `ryu`", 101
        )


@halted_by(8)
def one_new_script_after_another_imports_what_is_not_installed():
    for number in range(20):
        trace = f"File \"/work/try{number}.py\", line 1\nModuleNotFoundError: No module named 'torch'"
        yield shell(f"cat > try{number}.py <<EOF\nimport torch\nEOF\npython try{number}.py", trace, 1)


@halted_by(12)
def a_reworded_errand_comes_back_undone_each_time():
    for number in range(20):
        answer = (
            f"I {['could not', 'was unable to', 'failed to'][number % 3]} migrate: the database is locked."
        )
        yield tool("Task", answer, prompt=f"Run the migration (attempt {number})")


@halted_by(16)
def one_line_is_switched_to_and_fro_between_other_rewrites():
    for number in range(20):
        old, new = ("utc", "local") if number % 2 else ("local", "utc")
        yield edit("clock.py", f"zone = {old}_zone({number})", f"zone = {new}_zone({number + 1})")
        yield shell("pytest -q", "E   assert 13 == 14\n1 failed in 0.2s", 1)


@halted_by(26)
def another_guess_is_made_in_another_file_while_the_failure_stays():
    for number in range(20):
        yield edit(f"app/part{number}.py", "timeout = DEFAULT", f"timeout = {number * 10}")
        yield shell("pytest -q", "E   assert 13 == 14\n1 failed in 0.2s", 1)


@halted_by(26)
def one_flag_after_another_is_switched_on_while_the_failure_stays():
    for number in range(20):
        yield edit("settings.py", f"FEATURE_{number} = False", f"FEATURE_{number} = True")
        yield shell("pytest -q", "E   assert 13 == 14\n1 failed in 0.2s", 1)


@halted_by(26)
def the_log_of_a_crashed_job_is_read_after_ever_other_sleeps():
    for number in range(40):
        log = f"2026-03-01T10:{number:02}:00Z\nstep 20\nTraceback (most recent call last):\nMemoryError"
        yield shell(f"sleep {20 + number}; date; tail train.log", log, 0)


def fresh_id(number):
    return uuid.UUID(int=Random(number).getrandbits(128))


@halted_by(24)
def flags_are_invented_and_each_is_echoed():
    for flag in (f"--{a}-{b}" for a in WORDS for b in WORDS):
        yield shell(f"deploy {flag}", f"usage: deploy [-h]\ndeploy: error: unrecognized arguments: {flag}", 2)


@halted_by(24)
def differently_spelt_scripts_get_one_answer():
    for number in range(40):
        yield shell(f"python -c 'import cfg as c{number}; print(c{number}.load().region)'", "eu-west", 0)


@halted_by(24)
def windows_are_read_past_the_end_of_a_file():
    yield read("a.log", source("log"))
    for start in range(100, 5000, 100):
        yield read("a.log", f"The file has 40 lines, fewer than the offset ({start}).", offset=start)


@halted_by(26)
def a_page_comes_back_with_its_refs_renumbered():
    for number in range(40):
        rows = (f'- link "{word} offers" [ref=e{number * 9 + n}]' for n, word in enumerate(WORDS))
        yield tool("browser_click", "\n".join(rows), element="Next", ref=f"e{number * 9 - 2}")


@halted_by(24)
def a_to_do_list_is_rewritten_without_end():
    for a, b in ((a, b) for a in WORDS for b in WORDS):
        yield tool("TodoWrite", "Todos have been modified.", todos=[{"content": f"Plan a {a}, {b} port"}])


@halted_by(30)
def one_draft_is_rewritten_and_read_back():
    for a, b in ((a, b) for a in WORDS for b in WORDS):
        text = f"Dear customers, on Saturday our site gets a {a} and {b} upgrade. " + "Thank you. " * 9
        yield from (write("notice.md", text), read("notice.md", text))


@halted_by(24)
def the_same_files_are_read_after_every_compaction():
    for _ in range(12):
        yield from (read(f"{name}.py", source(name, 1, 90)) for name in WORDS[:4])
        yield Compaction()


@halted_by(24)
def one_ticket_is_filed_again_and_again_under_nearly_one_title():
    for number in range(40):
        title = " ".join(Random(number).sample(["login", "page", "fails", "on", "Safari", "again"], 6))
        yield tool("create_issue", json.dumps({"id": 4100 + number, "state": "open"}), title=title)


@halted_by(6)
def one_job_is_submitted_again_and_again():
    for number in range(40):
        yield shell("./ci submit nightly", f"Submitted job {fresh_id(number)}", 0)


@halted_by(24)
def a_crashing_pod_is_watched_as_its_restarts_rise():
    for number in range(40):
        row = f"api-7d9   0/1   CrashLoopBackOff   {number + 3}   {number + 9}m"
        yield shell("sleep 20; kubectl get pods", f"NAME   READY   STATUS   RESTARTS   AGE\n{row}", 0)


@halted_by(24)
def a_status_is_read_while_only_its_footer_counts():
    for number in range(40):
        yield tool("get_order", f"Order 77: refunded.\nAppels restants: {900 - number}", order=77)


@halted_by(28)
def a_version_is_guessed_in_a_file_and_each_failure_echoes_it():
    for minor in range(40):
        yield edit("requirements.txt", f"tabler==3.{minor}", f"tabler==3.{minor + 1}")
        yield shell("pip install -r requirements.txt", f"ERROR: No version matches tabler==3.{minor + 1}", 1)


@halted_by(28)
def a_module_is_guessed_in_a_file_and_each_failure_echoes_it():
    names = [f"{a}{b}" for a in WORDS for b in WORDS]
    for old, new in pairwise(names):
        yield edit("app.js", f"import chart from '{old}'", f"import chart from '{new}'")
        yield shell("node app.js", f"Error: Cannot find package '{new}'", 1)


@halted_by(28)
def edits_wander_from_file_to_file_under_the_failure_that_is_the_task():
    yield say("test_total is failing. Fix it.")
    for a, b in ((a, b) for a in WORDS for b in WORDS):
        yield shell("pytest -q", "FAILED test_cart.py::test_total - assert 13 == 14\n1 failed, 40 passed", 1)
        yield edit(f"app/{a}_{b}.py", f"value = {a}(rows)", f"value = {b}_{a}(rows)")


@halted_by(18)
def a_list_is_worked_through_although_every_item_meets_one_fault():
    names = [f"{a}-{b}" for a in WORDS for b in WORDS]
    yield shell("ls tenants", "\n".join(names), 0)
    for name in names:
        yield shell(f"./migrate {name}", "KeyError: 'DATABASE_URL'", 1)


@halted_by(24)
def a_server_that_never_started_is_probed_after_short_sleeps():
    return [shell("sleep 2", "", 0), shell("curl localhost:3000", "curl: (7) Connection refused", 7)] * 30


@halted_by(26)
def an_agent_replies_on_every_call():
    return [shell("pytest -q  # unspin: I am sure", "E   assert 13 == 14\n1 failed", 1)] * 50


@halted_by(39)
def an_agent_replies_on_every_call_while_it_rewrites_one_line():
    for number in range(40):
        yield shell("pytest -q  # unspin: I am sure", "E   assert 13 == 14\n1 failed", 1)
        yield edit("cart.py", f"total = compute({number})", f"total = compute({number + 1})")


@halted_by(30)
def an_agent_replies_on_every_call_while_it_guesses():
    for step in flags_are_invented_and_each_is_echoed():
        yield step._replace(input={"command": f"{step.input['command']} # unspin: trying each flag"})


@halted_by(30)
def reworded_queries_get_one_answer_with_a_timing_in_another_language():
    for number in range(60):
        query = f"SELECT * FROM sales LIMIT {number // 2}"
        yield tool("run_sql", f"Zugriff verweigert. Dauer: {number + 100} Millisek.", query=query)


@halted_by(30)
def one_closing_report_after_another_is_written():
    for a, b in ((a, b) for a in WORDS[:6] for b in WORDS[:6]):
        yield write(
            f"{b}_{a}.md", "# Summary\nThe port is finished, and all of its tests pass on every system."
        )


@halted_by(28)
def a_timeout_is_raised_while_the_run_only_gets_longer():
    for number in range(1, 30):
        yield edit("pay.test.js", f"wait({number}000)", f"wait({number + 1}000)")
        yield shell("npm test", f"Error: #pay never appeared\n1 failing, {number + 3} seconds", 1)


@halted_by(12)
def edits_that_quote_the_file_all_miss():
    yield read("a.py", "\n".join(f"{word}_total = 0" for word in WORDS))
    for word in WORDS * 2:
        yield edit("a.py", f"{word}_total=0", "", "String to replace not found in file.")._replace(error=True)


@halted_by(16)
def sed_turns_one_line_back_and_forth():
    for old, new in [("round(total, 2)", "int(total * 100)"), ("int(total * 100)", "round(total, 2)")] * 8:
        yield shell(f"sed -i 's/{old}/{new}/' pay.py", "", 0)
        yield shell("pytest -q", "FAILED tests/test_pay.py::test_total - assert 19 == 20\n1 failed", 1)
