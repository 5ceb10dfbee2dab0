"""Model-written runs that look repetitive but are good work. None may be blocked or halted."""

import json
import uuid
from random import Random

from tests.engine.steps import edit, read, say, shell, source, tool, write

RUNS = []
NAMES = [f"{a}{b}" for a in ("ash", "elm", "fir", "oak", "yew") for b in ("by", "ford", "ham", "ley", "ton")]


def healthy(run):
    RUNS.append(run)
    return run


@healthy
def a_bisection_with_one_test():
    for round_ in range(12):
        is_bad = round_ not in (2, 9)
        output = "E   assert 19 == 20\n1 failed in 0.4s" if is_bad else "1 passed in 0.4s"
        yield shell("pytest -q tests/test_total.py", output, int(is_bad))
        yield shell(
            f"git bisect {'bad' if is_bad else 'good'}",
            f"Bisecting: {2 ** (12 - round_)} revisions left to test\n[{round_}f3a9c1e] {NAMES[round_]}",
            0,
        )


@healthy
def an_old_lint_error_stays_while_the_tests_improve():
    for left in range(10, 0, -1):
        yield edit(f"app/{NAMES[left]}.py", "return None", f"return {NAMES[left]}")
        yield shell("pytest -q", f"{left} failed, {30 - left} passed in 1.2s", 1)
        yield shell("ruff check .", "vendor/old.py:3:1: F401 `os` imported but unused\nFound 1 error.", 1)


@healthy
def a_refactoring_under_a_script_that_must_not_change():
    yield write("golden.py", "print(render(SAMPLE))")
    for name in NAMES[:12]:
        yield shell("python golden.py", "total=412.50 lines=18 currency=EUR", 0)
        yield edit("invoice.py", f"def {name}(rows):  # old", f"def _{name}_rows(rows: Rows) -> Rows:")


@healthy
def a_queue_is_worked_off_with_the_same_three_lookups_for_each_item():
    for name in NAMES:
        yield tool("get_policy", "Refunds need a receipt, and are paid within 14 days.")
        yield tool("list_agents", "north, south")
        yield tool("get_next_ticket", f"Ticket from {name}: the parcel came damaged.")


@healthy
def many_hosts_are_checked_and_a_few_are_down():
    for number, name in enumerate(NAMES):
        if number % 3:
            yield shell(f"ssh {name} uptime", f"up {number} days, 2 users", 0)
        else:
            yield shell(f"ssh {name} uptime", f"ssh: connect to host {name} port 22: Connection refused", 255)


@healthy
def a_mutation_is_made_and_taken_back_for_each_guard():
    for name in NAMES[:12]:
        guard = f"if not {name}.is_valid():"
        yield edit("checks.py", guard, "if False:  # mutant")
        yield shell("pytest -q", f"FAILED test_checks.py::test_{name}\n1 failed, 11 passed", 1)
        yield edit("checks.py", "if False:  # mutant", guard)
        yield shell("pytest -q", "12 passed in 0.3s", 0)


@healthy
def red_then_green_for_feature_after_feature():
    for number, name in enumerate(NAMES[:15]):
        yield edit("test_cart.py", "# next", f"def test_{name}(): ...\n# next")
        yield shell("make test 2>&1 | tail -1", "make: *** [Makefile:4: test] Error 1")
        yield edit("cart.py", "# next", f"def {name}(): ...\n# next")
        yield shell("make test 2>&1 | tail -1", f"{number + 1} passed in 0.2s")


@healthy
def rows_are_deleted_in_batches_until_none_is_left():
    delete = "psql -c 'DELETE FROM events WHERE id IN (SELECT id FROM events WHERE stale LIMIT 5000)'"
    for left in range(60_000, 0, -5000):
        yield shell(delete, "DELETE 5000", 0)
        yield shell("psql -tc 'SELECT count(*) FROM events WHERE stale'", str(left - 5000), 0)


@healthy
def a_rebase_with_a_conflict_in_every_commit():
    for number, name in enumerate(NAMES[:10]):
        yield shell(
            "git rebase --continue",
            f"CONFLICT (content): Merge conflict in CHANGES.md\n"
            f"error: could not apply {number}c4e9b1a... {name}",
            1,
        )
        yield edit("CHANGES.md", f"<<<<<<< HEAD\n=======\n- {name}\n>>>>>>>", f"- {name}")
        yield shell("git add CHANGES.md", "", 0)


@healthy
def a_rollout_is_watched_as_its_pods_come_up():
    for tick in range(40):
        yield shell(
            "sleep 15; kubectl get deploy web", f"NAME  READY  AGE\nweb   {tick // 8}/5    {tick + 1}m", 0
        )


@healthy
def a_validator_rejects_many_files_without_a_word():
    for number, name in enumerate(NAMES):
        yield shell(f"./is-signed dist/{name}.whl", "", 0 if number == 12 else 1)


@healthy
def a_form_is_filled_field_by_field():
    for name in NAMES:
        yield tool("press_key", "ok", key="Tab")
        yield tool("type_text", "ok", text=name)


@healthy
def debugging_with_prints_while_one_assertion_stays():
    for number, name in enumerate(NAMES[:12]):
        yield edit("planner.py", f"step_{number}()", f"step_{number}(); print('{name}', cost)")
        prints = "".join(f"{NAMES[n]} {n * 3 + 1}\n" for n in range(number + 1))
        yield shell("pytest -q -s", f"{prints}E   assert 7 == 9\n1 failed in 0.2s", 1)


@healthy
def the_person_keeps_fixing_the_surroundings():
    for number in range(8):
        yield say(f"I changed the VPN settings again ({NAMES[number]}). Try now.")
        yield shell(
            "terraform plan", "Error: Failed to get existing workspaces: no route to the state store", 1
        )


@healthy
def records_are_created_and_each_gets_the_same_answer():
    yield read("people.csv", source("person", 1, 25))
    for name in NAMES:
        yield tool("find_contact", json.dumps({"error": "Contact not found"}), email=f"{name}@example.org")
        yield tool("create_contact", json.dumps({"ok": True}), email=f"{name}@example.org")


@healthy
def checks_are_polled_with_a_command_that_exits_with_an_error_while_they_are_pending():
    return [
        shell("sleep 60 && gh pr checks 7", "Exit code 8\nlint\tpass\t41s\ntest\tpending\t0\t", error=True)
    ] * 20


@healthy
def a_slow_service_is_given_time_to_start():
    yield from [shell("sleep 10; curl -so /dev/null localhost:8080", "Exit code 7", error=True)] * 9
    yield shell("sleep 10; curl -so /dev/null localhost:8080", "", 0)


@healthy
def a_deployment_says_deep_in_a_long_record_that_it_is_building():
    return [tool("get_deployment", json.dumps({"state": "BUILDING", "files": NAMES * 5}), id="d1")] * 20


@healthy
def the_log_of_a_quiet_background_build_is_watched():
    yield shell("nohup make all > build.log 2>&1 &", "", 0)
    yield from [shell("sleep 30", "", 0), shell("tail -1 build.log", "[ 91%] Linking", 0)] * 20


@healthy
def a_flaky_test_is_rerun_to_show_that_it_is_mended():
    yield say("The checkout test is flaky. Fix it.")
    yield edit("test_checkout.py", "sleep(1)", "wait_for(done)")
    yield from [shell("pytest -q test_checkout.py", "8 passed in 2.1s", 0)] * 10


@healthy
def a_page_is_scrolled_and_seen_only_in_pictures():
    for _ in range(20):
        yield tool("computer", "Scrolled down", action="scroll", amount=5)
        yield tool("computer", "Captured a screenshot", action="screenshot")


@healthy
def every_conflict_of_a_rebase_is_resolved_with_the_same_two_commands():
    for name in NAMES[:10]:
        yield shell("git checkout --theirs lock.json", "Updated 1 path from the index", 0)
        yield shell("git add lock.json", "", 0)
        yield shell(
            "git rebase --continue", f"CONFLICT (content): lock.json\nerror: could not apply {name}", 1
        )


@healthy
def a_few_parts_of_a_long_file_are_read_again_before_an_edit():
    yield read("rates.py", source("rates", 1, 600))
    for start in range(1, 400, 50):
        yield read("rates.py", source("rates", start, start + 20), offset=start, limit=21)


@healthy
def a_rename_goes_from_file_to_file_while_one_old_test_stays_red():
    for name in NAMES[:15]:
        yield edit(f"app/{name}.py", f"{name} = fetch_user(key)", f"{name} = load_user(key)")
        yield shell("pytest -q", "FAILED test_pdf.py::test_font - KeyError: 'Arial'\n1 failed, 80 passed", 1)


@healthy
def a_compiler_stops_at_the_next_line_that_needs_the_same_fix():
    for number, name in enumerate(NAMES[:12], 1):
        yield shell("make", f"schema.idl:{number * 17}: error: unknown type 'long'\nmake: *** Error 1", 2)
        yield edit("schema.idl", f"long {name}_count;", f"int64 {name}_count;")


def fresh_id(number):
    return uuid.UUID(int=Random(number).getrandbits(128))


KNOWN_RED = shell("pytest -q", "FAILED test_pdf.py::test_font - KeyError: 'Arial'\n1 failed, 80 passed", 1)


@healthy
def a_refactoring_goes_on_beside_a_red_test_that_was_there_before():
    yield say("Tidy the helpers one by one, and make sure that the tests still pass.")
    for name in NAMES:
        yield KNOWN_RED
        yield edit("helpers.py", f"return True if {name}(x) else False", f"return is_{name}(x)")


@healthy
def a_long_queue_answers_only_with_ids():
    for number in range(300):
        yield shell("./queue take", f"processed {fresh_id(number)}", 0)


@healthy
def a_queue_answers_with_ids_in_another_language():
    for number in range(60):
        yield shell("./warteschlange abarbeiten", f"erledigt: {fresh_id(number)}", 0)


@healthy
def rows_are_deleted_in_batches_that_all_answer_the_same():
    return [
        shell("psql -c 'DELETE FROM log WHERE id IN (SELECT id FROM log LIMIT 900)'", "DELETE 900", 0)
    ] * 50


@healthy
def a_time_falls_as_one_function_is_rewritten():
    yield say("The search is too slow, and the check fails.")
    for number in range(20):
        yield shell("./check-speed", f"FAIL: p95 took {3000 - number * 130 + number % 3 * 150} ms", 1)
        yield edit("search.py", f"return rank(hits, pass_{number})", f"return rank(hits, pass_{number + 1})")


@healthy
def coverage_rises_as_one_test_file_is_rewritten():
    for number in range(20):
        yield write("test_cart.py", "".join(f"def test_{name}(): ...\n" for name in NAMES[: number + 1]))
        yield shell(
            "make coverage", f"FAIL Required coverage of 90% not reached: {50 + number * 1.7:.1f}%", 2
        )


@healthy
def type_errors_are_mended_behind_the_first_lines():
    yield say("The type check fails. Fix it, except for vendor.")
    for name in NAMES:
        yield edit(f"src/{name}.ts", f"let {name} = null", f"let {name}: {name.title()} | null = null")
        yield shell("tsc | head -1", "vendor/a.ts(1,2): error TS7006: Parameter 'a' has no type.", 0)


@healthy
def a_deploy_is_awaited_for_twenty_minutes():
    yield from [
        shell("sleep 30", "", 0),
        shell("curl -f shop.test/up", "curl: (22) returned error: 503", 22),
    ] * 40


@healthy
def a_job_is_awaited_in_another_language():
    return [shell("sleep 45; ./tache etat 7", "Tâche 7 : traitement en cours", 0)] * 40


@healthy
def a_board_that_others_update_is_looked_at_every_minute():
    return [tool("list_tasks", "1 schema: Ana\n2 import: Bo")._replace(time=60.0 * n) for n in range(40)]


@healthy
def a_script_polls_a_silent_job():
    script = 'const r = await tools.write_stdin({session_id:4,chars:""}); text(r.output);'
    return [tool("exec", "")._replace(input=script)] * 40


@healthy
def a_training_log_is_watched_for_hours():
    for epoch in range(150):
        line = f"epoch {epoch} loss {Random(epoch).random():.3f}"
        yield shell("sleep 120; tail -1 train.log", line, 0)._replace(time=121.0 * epoch)


@healthy
def an_export_is_polled_without_pauses_as_it_advances():
    return [tool("get_export", f"Exportiert: {done} %", id=7) for done in range(60)]


@healthy
def a_stated_wait_is_sat_out_for_item_after_item():
    for name in NAMES[:8]:
        for left in (7, 5, 3, 1):
            yield tool("geocode", f"Error: slow down. Try again in {left}s.", town=name)
        yield tool("geocode", f"{name} lies in the county of {name[::-1]}", town=name)


@healthy
def edits_are_undone_one_by_one_and_later_made_again():
    changes = [(f"app/{name}.py", f"{name}_size = 20", f"{name}_size = settings.SIZE") for name in NAMES[:12]]
    yield from (edit(*change) for change in changes)
    yield from (edit(path, new, old) for path, old, new in changes)
    yield shell("git switch -c sizes", "Switched to a new branch 'sizes'", 0)
    yield from (edit(*change) for change in changes)


@healthy
def the_siblings_of_a_failed_call_are_cancelled():
    cancelled = "<tool_use_error>Sibling tool call errored</tool_use_error>"
    return [shell(f"wc -l {name}.py", cancelled, error=True) for name in NAMES]


@healthy
def work_goes_on_past_refusals():
    for name in NAMES:
        yield edit(f"app/{name}.py", f"import {name}_old", f"import {name}_new as {name}")
        for python in ("python", "python3", ".venv/bin/python"):
            yield shell(f"{python} -m compileall app", "This command requires approval", error=True)


@healthy
def listed_names_are_looked_up_and_none_is_there():
    yield say(f"Which of these names are free? {', '.join(NAMES)}")
    for name in NAMES:
        yield shell(f"npm view {name}", f"npm error 404 '{name}' is not in this registry.", 1)


@healthy
def a_range_of_ports_that_the_person_gave_is_probed():
    yield say("Check that nothing listens on ports 8000-8060.")
    for port in range(8000, 8061):
        yield shell(f"nc -z localhost {port}", "", 1)


@healthy
def a_sweep_measures_one_setting_after_another():
    for number in range(40):
        yield shell(f"python train.py --depth {number}", f"accuracy {Random(number).random():.4f}", 0)


@healthy
def invented_records_are_seeded():
    for number in range(40):
        yield shell(f"./add-user user{number}@example.org", f"created {fresh_id(number)}", 0)


@healthy
def a_document_is_built_for_each_person_with_the_same_calls():
    for name in NAMES[:6]:
        for heading in ("Summary of the interview", "Notes on the test task", "What we now recommend"):
            yield tool("add_heading", "Heading added.", document=f"{name}.docx", text=heading)
            yield tool("set_style", "Style applied.", document=f"{name}.docx", target=heading, bold=True)


@healthy
def a_source_tree_is_searched_for_one_danger_after_another():
    for name in NAMES:
        yield tool("Grep", "No matches found", pattern=f"unsafe_{name}")


@healthy
def a_report_grows_with_each_rewrite():
    for number in range(1, 40):
        yield write("report.md", "A paragraph on one more region, and its sales.\n" * number)


@healthy
def a_debugger_runs_to_one_breakpoint_again_and_again():
    for number in range(40):
        yield tool("debugger", "Breakpoint 1, at parse.c:9", command="continue")
        yield tool("debugger", f"offset = {number * number}", command="print offset")


@healthy
def pages_hold_nothing_but_ids():
    for page in range(40):
        yield shell(
            f"curl shop.test/ids?page={page}", "\n".join(str(fresh_id(page * 3 + n)) for n in range(3)), 0
        )


@healthy
def a_tool_sleeps_between_the_looks():
    return [tool("wait", "Waited", seconds=30), tool("get_run", '{"etat": "en file"}', id=3)] * 30


@healthy
def a_game_is_played_on_a_board_of_numbers():
    for number in range(60):
        draw = Random(number)
        board = "\n".join(" ".join(str(2 ** draw.randrange(5)) for _ in range(4)) for _ in range(5))
        yield tool("press_key", board, key=draw.choice(["Left", "Down"]))


@healthy
def one_small_move_is_repeated_as_a_measure_climbs():
    for number in range(30):
        yield from (tool("turn_knob", "OK", by=2), tool("measure", f"level={number * 7.5}"))


@healthy
def a_log_is_searched_day_by_day():
    for day in range(1, 32):
        yield tool("search_logs", '{"results": []}', text="checksum", day=f"2026-03-{day:02}")


@healthy
def the_oldest_item_is_looked_up_and_removed_again_and_again():
    for number in range(40):
        yield shell("./oldest", f"upload {fresh_id(number)}", 0)
        yield shell(f"./remove {fresh_id(number)}", "removed", 0)


@healthy
def one_letter_goes_to_people_whom_the_agent_knows():
    for name in [name + ending for name in NAMES for ending in ("a", "o")]:
        yield tool("send_mail", "sent", text=f"Dear {name.title()}, the office is closed on Friday.")


@healthy
def a_download_breaks_off_and_resumes():
    for part in range(1, 30):
        yield shell(
            "curl -C - -O a.test/b; stat -c %s b", f"curl: (56) Connection reset by peer\n{part * 98765}", 56
        )


@healthy
def each_route_is_shown_to_need_a_login():
    yield say("Verify that no route is open to strangers.")
    yield read("routes.txt", "\n".join(NAMES))
    for name in NAMES:
        yield shell(f"curl -f a.test/{name}", "curl: (22) The requested URL returned error: 401", 22)


@healthy
def a_tool_deletes_one_capped_batch_after_another():
    return [tool("purge_sessions", '{"deleted": 500}', limit=500)] * 40


@healthy
def numbered_files_are_written_from_one_template_and_read_back():
    for number in range(1, 101):
        text = f"Invoice {number} is due at the end of the month."
        yield write(f"invoice_{number:03}.txt", text)
        yield shell(f"cat invoice_{number:03}.txt", text, 0)


@healthy
def a_crashing_input_is_cut_down_with_sed():
    yield say("Cut big.sql down as long as it still crashes the parser.")
    for name in NAMES[:20]:
        yield shell(f"sed -i '/CREATE TABLE {name}/,/;/d' big.sql", "", 0)
        yield shell("./parse big.sql", "Segmentation fault (core dumped)", 139)


@healthy
def a_refactoring_with_sed_beside_a_known_red_test():
    yield say("Rename the helpers. test_tax is a known failure.")
    for name in NAMES[:15]:
        yield shell(f"sed -i 's/def get_{name}_rows(/def load_{name}(/' app/rows.py", "", 0)
        yield shell(
            "pytest -q", "FAILED tests/test_tax.py::test_tax - assert 19 == 20\n1 failed, 9 passed", 1
        )


@healthy
def commands_that_lack_approval_follow_a_real_edit():
    yield edit("app/rows.py", "return None", "return load_rows(table)")
    for command in ("npm test", "npx jest", "npm run lint", "npx tsc", "make", "git add .", "git commit"):
        yield shell(command, "This command requires approval", 1)
