import os
import shlex
import subprocess
import sys

import pytest

from tests.scan.pages import FAINT_TEXTS, NASTY, SHOWN, click, copied, edit, names, panel, shell
from tests.transcripts.writers import (
    FAILURE,
    HEALTHY,
    STUCK,
    TASK,
    lines,
    step_log,
)
from unspin.scan import page as page_module
from unspin.scan import page_steps


def test_no_secret_is_in_the_page(scan, project):
    secrets = ["Zq8" * 10, "b3ar" * 6, "hunter" + "22", "MIIEvQ" + "Ab1" * 20]
    planted = (
        f"error: {'sk-' + 'ant-' + secrets[0]} Authorization: Bearer {secrets[1]} "
        f"https://me:{secrets[2]}@db/ -----BEGIN {'PRIVATE'} KEY-----\n{secrets[3]}"
    )
    log = step_log([(f"deploy {planted}", planted, 1)] * 12, planted)
    (project / "log").write_text(log.replace(TASK, planted.replace("\n", " ")))
    assert scan("log", "--html", "page.html").code == 0
    html = (project / "page.html").read_text()
    assert html.count("deploy error: [masked]") >= 12
    assert not [secret for secret in secrets if secret[:8] in html]


def test_a_page_that_cannot_hold_every_run_keeps_the_worst_and_says_so(scan, logs, project, monkeypatch):
    monkeypatch.setattr(page_module, "MAX_RUNS", 1)
    scan(logs, "--html", "page.html")
    html = (project / "page.html").read_text()
    assert "the worst 1 of 2 runs" in html
    assert ('"name":"stuck"' in html, '"name":"healthy"' in html) == (True, False)


@pytest.mark.parametrize("options", [[], ["--json", "--steps"]])
def test_the_page_is_written_although_nobody_reads_the_output(logs, project, options):
    (logs / "many.jsonl").write_text("".join(step_log(HEALTHY, f"r{n}") for n in range(40)))
    closed, pipe = os.pipe()
    os.close(closed)
    command = [sys.executable, "-m", "unspin", "scan", logs, "--html", "page.html", *options]
    subprocess.run(command, stdout=pipe, stderr=pipe, cwd=project, check=False)
    os.close(pipe)
    assert "1 of 42 runs" in (project / "page.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("compressed", [False, True])
def test_a_click_shows_the_step_the_one_it_repeats_and_the_diagnosis(open_page, monkeypatch, compressed):
    if compressed:
        monkeypatch.setattr(page_module, "_PLAIN_UP_TO", 0)
    page = open_page()
    assert page.locator("h1").inner_text() == "1 of 2 runs got stuck and would have been halted."
    assert page.locator(".run").first.locator(".step").count() == len(STUCK)
    page.locator(".run .step.block").first.click()
    shown = panel(page, "blocked")
    assert shown.count("assert 3 == 4\n1 failed") == 2
    assert "It repeats step" in shown
    assert "Likely cause" in shown
    page.get_by_role("button", name="Report").click()
    assert "5. What is needed from a person" in panel(page, "Would have halted:")


@pytest.mark.slow
def test_runs_can_be_filtered_and_sorted(open_page, logs):
    (logs / "again.jsonl").write_text(step_log(STUCK[:-1], "again"))
    page = open_page()
    assert names(page) == ["stuck", "again", "healthy"]
    page.select_option("#order", "name")
    assert names(page) == ["again", "healthy", "stuck"]
    for choice in ("[data-filter=result]", "[data-filter=cause]"):
        page.click(choice)
        assert names(page) == ["again", "stuck"]
        page.click(choice)
    page.select_option("#verdict", "clear")
    assert names(page) == ["healthy"]
    page.select_option("#verdict", "")
    page.fill("#search", "AGAIN")
    assert (names(page), page.inner_text("#count")) == (["again"], "1 of 3 runs")


@pytest.mark.slow
def test_the_keyboard_alone_reaches_every_step(open_page):
    page = open_page()
    page.focus("#order")
    for key, step in (("Tab Tab Home", 1), ("ArrowRight", 2), ("n", 3), ("End", 13), ("ArrowLeft", 12)):
        for press in key.split():
            page.keyboard.press(press)
        panel(page, f"Step {step} ·")
        page.locator(f".step:focus[data-at='{step}']").wait_for()
    page.keyboard.press("Escape")
    assert page.locator(".panel:visible").count() == 0


@pytest.mark.slow
def test_markup_and_terminal_escapes_stay_text(open_page, logs):
    for n in "ab":
        story = [(f"echo {NASTY}", f"error: {NASTY}", 1)] * 20
        (logs / f"<b>{n}.jsonl").write_text(step_log(story, f"{n} {NASTY}"))
    page = open_page()
    assert names(page)[0] == f"a {SHOWN}"
    page.locator(".run .step.halt").first.click()
    assert f"error: {SHOWN}" in panel(page, "halted")
    page.get_by_role("button", name="Report").first.click()
    assert f"error: {SHOWN}" in panel(page, "Would have halted:")
    assert page.locator("img").count() == 0
    assert page.title().startswith("unspin scan")


@pytest.mark.slow
def test_the_page_follows_the_systems_theme_and_fits_a_phone(open_page):
    page = open_page()

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.click("#theme")
    assert not is_dark()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_a_link_opens_a_step_of_a_long_run_and_many_runs_come_a_screen_at_a_time(
    open_page, logs, monkeypatch
):
    monkeypatch.setattr(page_steps, "MAX_STEPS_WITH_TEXT", 1200)
    (logs / "long.jsonl").write_text(step_log(STUCK * 100, "long"))
    (logs / "many.jsonl").write_text("".join(step_log(HEALTHY, f"r{n}") for n in range(50)))
    page = open_page()
    page.locator(".run .step").first.click()
    panel(page, "Step 1 ")
    page.goto(page.url.replace("step=1", "step=1002"))
    assert "cart.py" in panel(page, "Step 1,002")
    page.keyboard.press("End")
    assert "keeps no text of this step" in panel(page, "Step 1,300")
    assert len(names(page)) == 40
    page.click("#more")
    assert len(names(page)) == 53


@pytest.mark.slow
def test_a_strip_with_the_focus_leaves_other_keys_to_the_browser(open_page):
    page = open_page()
    page.set_viewport_size({"width": 800, "height": 300})
    for key, step in (("Enter", 2), ("Space", 4)):
        page.locator(f".step[data-at='{step}']").first.focus()
        page.keyboard.press(key)
        panel(page, f"Step {step} ·")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => scrollY > 0")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "← Previous"


@pytest.mark.slow
def test_a_copied_link_keeps_its_run_and_filter_when_the_page_is_written_again(open_page, logs):
    page = open_page()
    page.select_option("#verdict", "halted")
    page.locator(".run .step.halt").click()
    title = page.inner_text(".panel-bar b")
    link = copied(page, "Copy link")
    (logs / "worse.jsonl").write_text(step_log([("make", "error: no rule", 2)] * 40, "worse"))
    (logs / "stuck.jsonl").rename(logs / "moved.jsonl")
    open_tab = open_page()
    open_tab.goto(link)
    page.reload()
    for each in (page, open_tab):
        assert "pytest -q" in panel(each, title)
        assert (names(each), each.input_value("#verdict")) == (["worse", "stuck"], "halted")


@pytest.mark.slow
def test_a_link_to_what_the_page_does_not_hold_says_so(open_page):
    for fragment in ("#run=0123456789.abcd&step=2", "#run-1-step-2"):
        page = open_page(fragment)
        assert "does not hold" in page.get_by_role("alert").inner_text()
        assert page.locator(".panel:visible").count() == 0


@pytest.mark.slow
def test_the_evidence_of_a_halt_is_whole_with_edits_as_diffs_and_differences_marked(open_page, logs):
    same = "".join(f"line_{n} = compute(argument_{n})\n" for n in range(40))
    log = "".join(f"tests/test_{letter}.py passed\n" for letter in "abcdefghij" * 10)
    states = ("rate = tax_rate_of(order)", "rate = duty_rate_of(order)")
    story = [
        line
        for n in range(20)
        for line in (
            edit(same + states[n % 2], same + states[1 - n % 2]),
            shell("pytest -q", f"{log}{FAILURE[1]} in 0.{n + 11}s", 1),
        )
    ]
    (logs / "stuck.jsonl").write_text(lines(story))
    page = open_page()
    click(page, "Evidence")
    shown = panel(page, "Halted at step")
    assert log in shown
    assert "left out" not in shown
    assert {text.strip() for text in page.locator(".evidence .added").all_text_contents()} == {
        f"+{state}" for state in states
    }
    assert page.locator(".evidence .removed").count() == page.locator(".evidence .added").count()
    marked = page.locator(".evidence .output mark").all_text_contents()
    assert marked
    assert all(text.removesuffix("s").isdigit() for text in marked)


@pytest.mark.slow
def test_the_command_that_the_page_offers_first_overrules_the_halt(open_page, unspin, scan, logs):
    page = open_page()
    click(page, "Evidence")
    assert "If it is wrong" in panel(page, "Halted at step").partition("If it is right")[0]
    program, *arguments = shlex.split(copied(page, "Copy command"))
    assert (program, arguments[0], unspin(*arguments).returncode) == ("unspin", "allow", 0)
    assert scan("--json", logs).runs["stuck"]["halt"] is None


@pytest.mark.slow
def test_the_count_of_characters_left_out_is_true(open_page, logs):
    (logs / "stuck.jsonl").write_text(step_log([("cat big", "word " * 100_000, 0), *STUCK]))
    page = open_page()
    page.locator(".run .step").first.click()
    assert "499,700 characters left out" in panel(page, "Step 1 ")


@pytest.mark.slow
def test_a_card_shows_what_is_its_own_in_the_task_and_opens_all_of_it(open_page, logs):
    harness = "You are a careful engineer. Work in the repository that was uploaded for you.\n" * 8
    for name, task in {"stuck": "Totals are off by one.", "healthy": "Coupons never expire."}.items():
        log = (logs / f"{name}.jsonl").read_text()
        (logs / f"{name}.jsonl").write_text(log.replace(TASK, f"{harness}{task}".replace("\n", "\\n")))
    page = open_page()
    assert page.locator(".row .about").all_text_contents() == [
        "Totals are off by one.",
        "Coupons never expire.",
    ]
    click(page, "Task")
    assert f"{harness}Totals are off by one." in panel(page, "The task")


@pytest.mark.slow
def test_a_card_names_the_step_and_rule_of_each_halt_and_speaks_to_the_reader(open_page, logs, scan):
    with open(logs / "stuck.jsonl", "a") as log:
        log.write(step_log([("make", "error: no rule to make target", 2)] * 12, "stuck"))
    run = scan("--json", logs).runs["stuck"]
    page = open_page()
    first, second = page.locator(".stuck b").all_text_contents()
    assert first == f"Halted at step {run['halt']} by {run['rule']}"
    assert second == f"Halted at step {len(STUCK) + run['halt'] - 1} by {run['rule']}"
    page.get_by_role("button", name="Report").last.click()
    assert "no rule to make target" in panel(page, "Would have halted:")
    page.locator(".run .step.halt").first.click()
    shown = panel(page, "· halted")
    assert "What you can do" in shown
    assert "Make no more tool calls" not in shown


@pytest.mark.slow
def test_a_halting_step_is_not_called_progress_nor_any_step_a_repeat_of_nothing(open_page, logs, project):
    (project / "unspin.toml").write_text("max_steps = 5")
    story = [(f"cat {name}.py", f"class {name}: pass", 0) for name in "abc"] + [
        ("true", "", 0),
        ("cat d.py", "import os", 0),
    ]
    (logs / "stuck.jsonl").write_text(step_log([*story, ("cat e.py", "print()", 0)]))
    page = open_page()
    titles = (
        page.locator(".run").first.locator(".step").evaluate_all("cells => cells.map(cell => cell.title)")
    )
    (halting,) = [title for title in titles if title.endswith("· halted")]
    assert "progress" not in halting
    assert not [title for title in titles if "repeat" in title]


@pytest.mark.slow
def test_on_a_phone_an_opened_step_comes_into_view_and_a_thumb_moves_on(open_page, logs):
    (logs / "stuck.jsonl").write_text(step_log(STUCK * 40))
    page = open_page()
    page.set_viewport_size({"width": 360, "height": 640})
    page.locator(".run .step").first.click()
    for name, step in (("Next", 2), ("Next", 3), ("Previous", 2)):
        box = page.get_by_role("button", name=name).bounding_box()
        assert min(box["width"], box["height"]) >= 44
        assert 0 <= box["y"] <= 640 - box["height"]
        page.mouse.click(box["x"] + 20, box["y"] + 20)
        panel(page, f"Step {step} ·")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_aa_asks_for(open_page, logs, scheme):
    (logs / "warned.jsonl").write_text(step_log([FAILURE] * 3, "warned"))
    story = [
        line
        for n in range(20)
        for line in (edit(*("a = first()", "a = second()")[:: 1 - n % 2 * 2]), shell(*FAILURE))
    ]
    (logs / "stuck.jsonl").write_text(lines(story))
    page = open_page()
    page.emulate_media(color_scheme=scheme)
    page.click("[data-filter=cause]")
    page.click("[data-filter=cause]")
    click(page, "Evidence")
    panel(page, "Halted at step")
    assert page.evaluate(FAINT_TEXTS) == []
    page.evaluate("document.querySelector('h1').style.color = 'var(--line)'")
    assert any("<h1" in text for text in page.evaluate(FAINT_TEXTS))
