"""What the tests of the page share: reading it in the browser, and logs of nights."""

from tests.transcripts.writers import START, lines

NASTY = '</script><img src="x" onerror="document.title=1"><!-- <script> {{ 7 * 7 }} \x1b[31mred\x1b[0m'
SHOWN = '</script><img src="x" onerror="document.title=1"><!-- <script> {{ 7 * 7 }} red'
QUESTION = "I cannot go on without you. Should the export be CSV or Parquet?"
DONE = "All tasks are done. There is nothing left to do."
LIMIT = "You've hit your usage limit. It resets at 3am."


def names(page):
    page.locator("#count", has_text="run").wait_for()
    return page.locator(".run h3").all_text_contents()


def panel(page, text):
    return page.locator(".panel:visible", has_text=text).inner_text()


def copied(page, label):
    click(page, label)
    page.get_by_role("button", name="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def classes(page, selector):
    return [
        set(each) for each in page.locator(selector).evaluate_all("all => all.map(one => [...one.classList])")
    ]


def kinds(page):
    """A letter for each bar: `P` for work, `I` for waste and `L` for waiting."""
    letters = {"work": "P", "waste": "I", "wait": "L", "busy": "B"}
    return "".join(letters[kind] for bar in classes(page, ".bar") for kind in bar & set(letters))


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def edit(old, new):
    change = {"file_path": "cart.py", "old_string": old, "new_string": new}
    return {"tool": "Edit", "input": change, "output": "ok"}


def shell(command, output, code):
    return {"tool": "bash", "input": {"command": command}, "output": output, "exit_code": code}


def word(number):
    """A name without digits, which the detector would take for noise."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:03}")


def night_log(letters, run="night", words=DONE):
    """A session for each letter: `P` works, `I` is idle and ends on `words`, `L` meets a usage limit."""
    events, clock = [], START
    for number, letter in enumerate(letters):
        name = word(number)
        steps = [shell("cat TODO.md", "see the board", 0)] * (letter != "L")
        if letter == "P":
            steps.append(
                {"tool": "Write", "input": {"file_path": f"{name}.py", "content": name}, "output": "ok"}
            )
        ends = {
            "P": {"said": f"Wrote {name}.", "cost": 1 + number * 7 % 5 / 4},
            "I": {"said": words, "cost": 0.25},
            "L": {"said": LIMIT, "error": True, "cost": 0},
        }
        opening = [{"restarted": True}] * bool(number) + [{"user": "Do the next task.", "auto": True}]
        events += [
            {"time": clock + 10 * at, **each} for at, each in enumerate([*opening, *steps, ends[letter]])
        ]
        clock += 1800 if letter == "L" else 45
    return lines({"run": run, **event} for event in events)


# The contrast of each visible text with the nearest opaque background behind it, as WCAG 2 reckons it.
FAINT_TEXTS = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  const ratio = (colour, node) => Math.exp(Math.abs(Math.log(light(colour) / light(behind(node)))));
  const shown = [...document.querySelectorAll("body *:not(:disabled)")].filter((n) => n.checkVisibility());
  const texts = shown.filter((node) => [...node.childNodes].some((child) => child.data?.trim()));
  const cells = shown.filter((node) => node.matches(".step.p, .step.r"));
  return [
    ...texts.filter((node) => ratio(getComputedStyle(node).color, node) < 4.5),
    ...cells.filter((node) => ratio(getComputedStyle(node, "::before").backgroundColor, node) < 3),
  ].map((node) => node.outerHTML.slice(0, 80));
}"""
