"""How the page of a scan shows a loop."""

import pytest

from tests.review.reviewers import ScriptedReviewer
from tests.scan.pages import (
    DONE,
    FAINT_TEXTS,
    NASTY,
    QUESTION,
    SHOWN,
    classes,
    click,
    kinds,
    names,
    night_log,
    panel,
    shell,
    word,
)
from tests.transcripts.writers import START, claude_result, claude_session, lines
from unspin.support.units import dollars, duration

pytestmark = pytest.mark.slow


@pytest.fixture
def night(open_page, project):
    def night(letters, *options, **more):
        (project / "night.jsonl").write_text(night_log(letters, **more))
        return open_page("", "night.jsonl", *options)

    return night


def top_of(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def test_the_page_writes_durations_and_dollars_as_the_terminal_does(night):
    page = night("PI")
    times = [0, 0.5, 1, 1.5, 119.6, 120, 150, 210, 7199, 7200, 9000, 172_799, 172_800, 1e8]
    amounts = [0, 1e-6, 0.00425, 0.005, 0.03125, 0.05, 0.0994, 0.0996, 0.1, 0.125, 0.375, 2.675, 1234.5]
    assert page.evaluate("times => times.map(duration)", times) == [*map(duration, times)]
    assert page.evaluate("amounts => amounts.map(dollars)", amounts) == [*map(dollars, amounts)]


def test_a_blocked_night_leads_with_its_outcome_its_question_and_its_dollars(night):
    page = night("PPLLPIIIIIII", words=QUESTION)
    (run,) = page.runs
    assert page.inner_text(".opening h4").startswith("Blocked:")
    assert "Should the export be CSV or Parquet?" in page.inner_text(".opening pre")
    assert top_of(page, ".opening") < top_of(page, ".chart") < 720
    assert kinds(page) == "PPLLPIIIIIII"
    assert page.inner_text("#totals") == (
        f"7 of 12 sessions went to waste: $1.75 of ${run['cost']:.2f}. "
        f"A halt would have saved ${run['cost_after_halt']:.2f}, {12 - run['halt_session']} sessions "
        f"and {run['after_halt']['steps']} steps."
    )
    heights = [bar.bounding_box()["height"] for bar in page.locator(".bar.work i").all()]
    costs = [record["cost"] for record in run["journal"] if record["result"] == "progress"]
    assert [each / heights[0] for each in heights] == pytest.approx([each / costs[0] for each in costs], 0.02)
    assert [at for at, bar in enumerate(classes(page, ".bar"), 1) if "paused" in bar] == [4, 5]


def test_work_after_a_halt_is_drawn_as_work_and_what_an_idle_session_reads_again_is_not(night):
    page = night("PIIIIIPPI")
    (run,) = page.runs
    assert kinds(page) == "".join(record["result"][0].upper() for record in run["journal"]) == "PIIIIIPPI"
    marks = [bar & {"warn", "halt", "after"} for bar in classes(page, ".bar")]
    assert marks[run["halt_session"] - 2 :] == [{"warn"}, {"halt"}, *[{"after"}] * (9 - run["halt_session"])]
    steps = classes(page, ".strip .step")
    assert ["p" in step for step in steps[2:7]] == [False] * 5
    assert {"p", "after"} <= steps[-2]


def test_a_session_opens_to_its_record_and_from_there_to_its_steps_and_back(night):
    page = night("PPIIIII")
    page.click(".bar[data-at='2']")
    shown = panel(page, "Session 2 · progress")
    assert f"progress: changed {word(1)}.py" in shown
    assert f"Wrote {word(1)}." in shown
    page.locator(".panel").get_by_role("button", name="Step 4").click()
    assert f"+{word(1)}" in panel(page, "Step 4 · progress")
    click(page, "session 2")
    panel(page, "Session 2 · progress")


def test_a_stop_hook_loop_has_turns_a_mark_at_its_halt_and_evidence(open_page, project):
    turn = [
        {"user": "Stop hook feedback:\nKeep going."},
        shell("git status", "clean", 0),
        shell("ls", "a.py", 0),
    ]
    (project / "loop").write_text(lines([{"user": "Tidy up."}, shell("touch a.py", "", 0), *turn * 9]))
    page = open_page("", "loop")
    (run,) = page.runs
    assert page.locator(".bar").count() == len(run["journal"]) > 5
    assert page.get_attribute(".step.halt", "data-at") == str(run["halt"])
    halted = page.get_attribute(".bar.halt", "data-at")
    click(page, "Evidence")
    assert "bash: git status" in panel(page, f"Halted after turn {halted} ")
    assert page.locator(".evidence .proof").count() == 4


def test_a_chain_of_results_without_steps_shows_its_last_words_as_text(open_page, project):
    log = "".join(claude_result(f"All done; nothing is left. Check {n}. {NASTY}", f"s{n}") for n in range(12))
    (project / "loop").write_text(log)
    page = open_page("", "--chain", "loop")
    assert page.locator(".bar").count() == 12
    assert f"saved ${page.locator('.bar.after').count() / 4:.2f}" in page.inner_text("#totals")
    click(page, "Evidence")
    assert SHOWN in panel(page, "Halted after session")
    assert page.locator(".evidence mark").all_text_contents()[:2] == ["1", "2"]
    # No later replay would find a run that only `--chain` has made.
    assert "chain_limit = " in panel(page, "Copy setting")


def test_a_reviewers_words_and_an_agents_question_stay_text(night, tmp_path):
    words = f"{QUESTION} {NASTY}\n\n# A heading\n```\n[a link](x)"
    reviewer = ScriptedReviewer(tmp_path, "blocked. It waits for <1 `x` **y** [z](x) <\\img src=x>")
    page = night("PIIIII", "--review", reviewer.command, words=words)
    page.click(".bar.objects")
    page.click(".record summary")
    shown = panel(page, "reviewer: blocked")
    assert page.runs[0]["journal"][2]["review"] in shown
    assert "Do the next task." in shown  # What it was sent.
    assert f"{SHOWN}\n\n# A heading\n```\n[a link](x)" in shown
    assert page.locator("img, a, .opening h4:nth-of-type(2)").count() == 0


def test_sessions_that_the_reviewer_calls_circling_are_neither_work_nor_idle(night, tmp_path):
    reviewer = ScriptedReviewer(tmp_path, "progress", "circling. It runs `make` again.")
    page = night("P" * 8, "--review", reviewer.command)
    assert kinds(page) == "PPPBBBPP"
    assert page.inner_text("#totals").startswith("3 sessions kept busy but got nowhere: $")
    assert "The reviewer: 2 questions" in page.inner_text(".lead")
    click(page, "Evidence")
    said = page.runs[0]["journal"][5]["review"].partition(": ")[2]
    assert page.locator(".diagnosis", has_text="opinion").locator("dd code", has_text="make").count() == 0
    assert said in panel(page, "Why")


def test_a_session_of_a_long_night_is_reached_by_its_number(night):
    page = night("P" * 100)
    page.click(".groups button")
    page.get_by_label("Go to session").fill("77")
    page.keyboard.press("Enter")
    assert word(76) in panel(page, "Session 77")


def test_idle_sessions_are_waiting_if_the_reviewer_says_so(night, tmp_path):
    page = night(
        "PIIIIIPIP", "--review", ScriptedReviewer(tmp_path, "waiting", "waiting", "progress").command
    )
    waiting = [record["review"].startswith("waiting") for record in page.runs[0]["journal"]]
    last = len(waiting) - waiting[::-1].index(True)
    assert kinds(page) == "P" + "L" * (last - 1) + "PIIIIIPIP"[last:]


def test_a_healthy_loop_of_the_history_is_one_night_and_still_a_run_for_each_session(open_page, home):
    (folder := home / ".claude/projects/-shop").mkdir(parents=True)
    for n in range(5):
        story = [("git status", "clean", 0), (f"echo {word(n)} > {word(n)}.py", "", 0)]
        (folder / f"{4 - n}.jsonl").write_text(
            claude_session(f"s{n}", story, "Done.", START + 40 * n, cost=1)
        )
    page = open_page("", "--since", "1000w")
    assert (len(page.runs), len(names(page)), names(page)[0], kinds(page)) == (5, 5, "s0", "PPPPP")
    assert page.inner_text("#totals") == "No session went to waste."
    page.click(".bar[data-at='4']")
    page.locator(".panel").get_by_role("button", name="Step 2").click()
    assert f"echo {word(3)}" in panel(page, "Step 2")
    assert page.locator(".run:has(.panel:visible) h3").inner_text() == "s3"
    click(page, "session 4")
    panel(page, "Session 4")


def test_the_keyboard_alone_reaches_a_session_its_steps_and_the_evidence_and_leaves_each(night):
    page = night("PPIIIII")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(selector, key="Tab"):
        for _ in range(40):
            if page.locator(f"{selector}:focus").count():
                return
            press(key)
        pytest.fail(f"{key} never reaches {selector}")

    tab_to(".bar")
    press("Home", "ArrowRight")
    panel(page, "Session 2")
    tab_to(".calls button")
    press("Enter")
    panel(page, "Step 3")
    tab_to(".panel .link")
    press("Enter")
    panel(page, "Session 2")
    press("Escape")
    assert page.locator(".panel:visible").count() == 0
    assert page.get_attribute(".bar:focus", "data-at") == "2"
    tab_to("button:text('Evidence')", "Shift+Tab")
    press("Enter")
    page.locator(".panel:focus", has_text=DONE).wait_for()
    tab_to("button:text('Close')")
    press("Enter")
    assert page.inner_text(":focus") == "Evidence"


OUTSIDE = """() => [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility())
  .filter((node) => node.getBoundingClientRect().right > document.documentElement.clientWidth)
  .map((node) => node.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_of_a_long_night_fits_a_small_phone_and_can_be_read(open_page, logs, scheme):
    long = "unbroken" * 40
    log = night_log("PPPPI" * 90 + "LLP" + "I" * 47, run=long, words=f"{QUESTION} {long}")
    (logs / f"{long[:200]}.jsonl").write_text(log)
    page = open_page()
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme=scheme)
    assert page.locator(".bar").count() == 500
    for label in ("Filters", "Task", "Evidence", "Report", "Session 500", "Step "):
        page.get_by_role("button", name=label).first.dispatch_event("click")
        if label != "Filters":
            page.locator(
                ".panel-bar", has_text=label.replace("Evidence", "Halted").replace("Report", "Would")
            ).wait_for()
        assert (page.evaluate(OUTSIDE), page.evaluate(FAINT_TEXTS)) == ([], [])
