"""Finding a run on the page: its filters, its search and its links."""

from collections import Counter

import pytest

from tests.scan.pages import QUESTION, click, copied, names, night_log, panel, word
from tests.transcripts.writers import FAILURE, HEALTHY, START, STUCK, claude_session, step_log

pytestmark = pytest.mark.slow

KEYS = {"verdict": "verdict", "outcome": "outcome", "rule": "rule", "cause": "pattern", "ending": "ending"}
KEYS |= {"agent": "format", "project": "project", "file": "file"}


def assert_filters_count_as_the_json(page):
    for control, key in KEYS.items():
        counts = Counter(run[key] for run in page.runs if run[key])
        options = page.locator(f"#{control} option").evaluate_all(
            "all => all.map(one => [one.value, one.text])"
        )
        assert {value for value, _ in options[1:]} == set(counts)
        for value, label in options[1:]:
            page.select_option(f"#{control}", value)
            assert page.inner_text("#count").split()[0] == str(counts[value])
            assert label.endswith(f" ({counts[value]})")
        if counts:
            page.select_option(f"#{control}", "")


def test_the_counts_of_every_filter_are_those_of_the_json(open_page, logs):
    gave_up = claude_session("gave-up", [FAILURE] * 3, "All tests pass.", START, cwd="/home/user/blog")
    (logs / "gave-up.jsonl").write_text(gave_up)
    (logs / "night.jsonl").write_text(night_log("PIIIII", words=QUESTION) + night_log("PIIIP", run="warned"))
    with open(logs / "stuck.jsonl", "a") as log:  # A second halt, of another cause.
        log.write(step_log([("curl db", "curl: (7) Connection refused", 7)] * 30, "stuck"))
    page = open_page()
    assert_filters_count_as_the_json(page)
    page.select_option("#rule", next(run["rule"] for run in page.runs if run["run"] == "stuck"))
    assert names(page) == ["stuck"]  # The same rule has only warned `gave-up`.


def test_the_counts_hold_for_all_cases(open_page, shared):
    cases = [*shared.glob("cases/*.jsonl"), *shared.glob("busy/cases/*.jsonl")]
    assert_filters_count_as_the_json(open_page("", *cases))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("git log", ["history"]),  # Every run is in the format `step-log`, in the folder `logs`.
        ("no such target", ["history", "other"]),
        ('"no  SUCH target"', ["history"]),
        ("“no such target", ["history"]),
        ('"target: docs" make', ["history"]),
        ("parquet", ["night"]),
        (f"{word(0)}.py", ["night"]),
        ("other.jsonl", ["other"]),
        ("circling", ["stuck"]),
        ('"without a person"', ["night"]),
    ],
)
def test_the_search_takes_words_and_phrases_in_calls_outputs_and_records(open_page, logs, query, expected):
    story = [("git log", "one commit", 0), ("make docs", "there is no\nsuch target: docs", 0)]
    (logs / "history.jsonl").write_text(step_log(story, "history"))
    story = [("git status", "clean", 0), ("cat notes", "the target has no such name", 0)]
    (logs / "other.jsonl").write_text(step_log(story, "other"))
    (logs / "night.jsonl").write_text(night_log("PIIIII", words=QUESTION))
    page = open_page()
    page.fill("#search", query)
    page.reload()
    assert sorted(names(page)) == expected


def test_a_match_is_one_click_away(open_page):
    page = open_page()
    page.fill("#search", "SED -i")
    click(page, "step 2")
    assert "sed -i s/3/4/" in panel(page, "Step 2")


@pytest.mark.parametrize("size", [(1280, 720), (360, 640)])
def test_a_link_to_any_view_opens_it_on_the_screen_also_after_a_reload(open_page, visit, logs, project, size):
    (logs / "many.jsonl").write_text("".join(step_log(STUCK * 3, f"r{n}") for n in range(45)))
    (logs / "night.jsonl").write_text(night_log("P" * 300 + "IIIII"))
    page = open_page()
    page.set_viewport_size({"width": size[0], "height": size[1]})
    last = ".run:has(h3:text-is('healthy'))"
    for control in (
        ".bar.halt",
        ".calls button",
        "button:text('Evidence')",
        f"{last} .step",
        f"{last} button",
    ):
        before = page.url
        if page.is_visible("#more"):
            page.click("#more")
        page.locator(control).first.dispatch_event("click")
        page.wait_for_url(lambda url, before=before: url != before)
        link = copied(page, "Copy link")
        title = page.inner_text(".panel:visible .panel-bar b")
        page.evaluate("scrollTo(0, document.body.scrollHeight / 2)")
        page.reload()
        other = visit(project / "page.html", "#" + link.partition("#")[2])
        for tab in (page, other):
            panel(tab, title)
            box = tab.locator(".panel:visible .panel-bar b").bounding_box()
            assert 0 <= box["y"] <= tab.viewport_size["height"] - box["height"]
        other.close()
        page.bring_to_front()


def test_a_link_never_opens_another_run_of_the_same_name(open_page, logs):
    for folder, story in (("a", STUCK), ("b", HEALTHY)):
        (logs / folder).mkdir()
        (logs / folder / "run.jsonl").write_text(step_log(story, "run"))
    page = open_page("", logs / "a")
    page.locator(".strip .step").first.click()
    panel(page, "Step 1")
    fragment = "#" + page.url.partition("#")[2]
    assert "ls" in panel(open_page(fragment, logs / "b", logs / "a"), "Step 1")
    assert "does not hold" in open_page(fragment, logs / "b").get_by_role("alert").inner_text()
    (logs / "a/run.jsonl").write_text(step_log(STUCK * 2, "run"))
    assert "ls" in panel(open_page(fragment, logs / "a"), "Step 1")
    (logs / "b/run.jsonl").replace(logs / "a/run.jsonl")
    assert open_page(fragment, logs / "a").locator(".panel:visible").count() == 0
