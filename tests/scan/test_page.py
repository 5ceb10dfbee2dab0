import pytest

from tests.scan.chromium import chromium, chromium_path
from tests.transcripts.writers import HEALTHY, STUCK, TASK, step_log
from unspin.scan import page as page_module
from unspin.scan import page_steps

NASTY = '</script><img src="x" onerror="document.title=1"><!-- <script> {{ 7 * 7 }} \x1b[31mred\x1b[0m'
SHOWN = '</script><img src="x" onerror="document.title=1"><!-- <script> {{ 7 * 7 }} red'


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


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not chromium_path():
        pytest.skip("needs Chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, scan, logs, project):
    """Every page must keep its console clean and ask for nothing but itself."""
    faults, requests = [], []
    address = (project / "page.html").as_uri()
    context = browser.new_context()
    context.set_default_timeout(60_000)

    def open_page(fragment=""):
        assert scan(logs, "--html", "page.html").code == 0
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
        page.goto(address + fragment)
        return page

    yield open_page
    context.close()
    assert faults == []
    assert set(requests) == {address}


def names(page):
    return page.locator(".run h3").all_text_contents()


def panel(page, text):
    return page.locator(".panel", has_text=text).inner_text()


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
    assert "5. What is needed from a person" in panel(page, "Halted:")


@pytest.mark.slow
def test_runs_can_be_filtered_and_sorted(open_page, logs):
    (logs / "again.jsonl").write_text(step_log(STUCK[:-1], "again"))
    page = open_page()
    assert names(page) == ["stuck", "again", "healthy"]
    page.select_option("#order", "name")
    assert names(page) == ["again", "healthy", "stuck"]
    for choice in ("[data-cause]", "[data-pattern]"):
        page.click(choice)
        assert names(page) == ["again", "stuck"]
        page.click(choice)
    page.select_option("#verdict", "clear")
    assert names(page) == ["healthy"]
    page.select_option("#verdict", "")
    page.fill("#search", "ASSERT again")
    assert (names(page), page.inner_text("#count")) == (["again"], "1 of 3 runs")


@pytest.mark.slow
def test_the_keyboard_alone_reaches_every_step(open_page):
    page = open_page()
    page.focus("#order")
    for key, step in (("Tab Home", 1), ("ArrowRight", 2), ("n", 3), ("End", 13), ("ArrowLeft", 12)):
        for press in key.split():
            page.keyboard.press(press)
        panel(page, f"Step {step} ·")
        assert page.evaluate("document.activeElement.title").startswith(f"Step {step} ·")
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
    assert f"error: {SHOWN}" in panel(page, "Halted:")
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
    page = open_page("#run-1-step-1002")
    assert "cart.py" in panel(page, "Step 1,002")
    page.keyboard.press("End")
    assert "first 1,200 steps" in panel(page, "Step 1,300")
    assert len(names(page)) == 40
    page.click("#more")
    assert len(names(page)) == 53
