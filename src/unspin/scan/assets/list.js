// The list of runs, its filters, and the address that holds both them and the open panel.

const RUNS_AT_ONCE = 40;
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = {
  "": (a, b) => a.index - b.index,
  newest: (a, b) => (b.ended ?? 0) - (a.ended ?? 0),
  longest: (a, b) => b.step.kinds.length - a.step.kinds.length,
  failed: (a, b) => b.failed - a.failed,
  name: (a, b) => collator.compare(a.name, b.name),
};
// Each is a control with that id and a key of the address, and gives the values that a run has.
const FILTERS = {
  verdict: (run) => [run.verdict],
  rule: (run) => run.rules,
  cause: (run) => run.halts.map((halt) => halt.pattern),
  ending: (run) => [run.ending],
  project: (run) => [run.project],
  result: (run) => [run.result],
};
const CONTROLS = ["search", ...Object.keys(FILTERS), "order"];
let matching = [];
let latestFiltering = 0;

async function callsOf(run) {
  const { step } = await readTexts(run);
  return [...step.values()].map(({ n, call }) => [n, call.toLowerCase()]);
}

async function applyFilters() {
  const mine = ++latestFiltering;
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  let kept = runs.filter((run) => Object.entries(FILTERS).every(([id, valuesOf]) => !byId(id).value || valuesOf(run).includes(byId(id).value)));
  for (const run of words.length ? kept : []) {
    if (run.calls) continue;
    byId("count").textContent = "Searching…";
    run.calls = await callsOf(run);
    if (mine !== latestFiltering) return;
  }
  kept = kept.filter((run) => {
    run.words ??= joined([run.name, run.file, run.format, run.project, run.task, ...run.rules, ...run.halts.flatMap((halt) => [halt.pattern, halt.stuckOn])]).toLowerCase();
    const rest = words.filter((word) => !run.words.includes(word)), sought = rest.length ? rest : words;
    run.found = words.length ? run.calls.filter(([, call]) => sought.every((word) => call.includes(word))).map(([n]) => n) : [];
    return !rest.length || run.found.length;
  });
  matching = kept.sort(ORDERS[byId("order").value]);
  const all = counted(runs.length, "run");
  byId("count").textContent = matching.length === runs.length ? all : `${number(matching.length)} of ${all}`;
  for (const choice of document.querySelectorAll(".causes button")) {
    choice.ariaPressed = String(byId(choice.dataset.filter).value === choice.value);
  }
  opened = null;
  byId("runs").replaceChildren();
  showMore();
  if (!matching.length) byId("runs").append(element("p", { className: "card note" }, "No run matches."));
}

function showMore() {
  const shown = byId("runs").children.length;
  byId("runs").append(...matching.slice(shown, shown + RUNS_AT_ONCE).map(runCard));
  byId("more").hidden = shown + RUNS_AT_ONCE >= matching.length;
}

function runCard(run) {
  const date = run.ended && new Date(run.ended * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const nouns = ["turn", "step"].filter((noun) => run[noun].kinds);
  run.strips = Object.fromEntries(nouns.map((noun) => [noun, new Strip(run, noun)]));
  run.panel = element("div", { className: "panel", hidden: true, role: "group", ariaLabel: "Details", tabIndex: -1 });
  const hasEnding = ["stuck", "bypassed"].includes(run.ending);
  return element("article", { className: "run" },
    element("div", { className: "title" },
      element("span", { className: `badge ${run.verdict}` }, run.verdict),
      hasEnding && element("span", { className: "badge ending" }, `ended ${run.ending}`),
      element("h3", { title: run.file }, run.name),
      element("span", { className: "counts" }, countsOf(run))),
    run.task && element("p", { className: "row" },
      element("span", { className: "about" }, run.task), button("small", "Task", () => show(run, { task: 1 }))),
    element("p", { className: "about" }, joined([run.subAgent && "sub-agent", run.project, run.format, date])),
    nouns.map((noun) => [run.turn.kinds && element("h4", {}, `${capital(wordFor(run, noun))}s`), run.strips[noun].node]),
    !run.step.kinds && note("The log lists no tool call."),
    run.found.length && note(`Found in ${counted(run.found.length, "call")}, first in `,
      button("link", `step ${number(run.found[0])}`, () => run.strips.step.open(run.found[0]))),
    run.halts.map((halt, at) => element("div", { className: "row stuck" },
      element("p", {}, element("b", {}, haltTitle(halt)), ` · ${sentence(halt.pattern)}`),
      element("code", { title: halt.stuckOn }, halt.stuckOn),
      element("span", { className: "actions" },
        button("small", "Evidence", () => show(run, { halt: at + 1 })), button("small", "Report", () => show(run, { report: at + 1 }))))),
    run.endingReport && element("div", { className: "row stuck" },
      element("p", {}, element("b", {}, `Ended ${run.ending}`)),
      element("code", { title: run.endedOn }, run.endedOn),
      button("small", "Report", () => show(run, { report: run.halts.length + 1 }))),
    run.panel);
}

function countsOf(run) {
  const { steps, sessions, seconds, tokens, dollars: cost } = run.after;
  const price = cost && (run.estimated ? `about ${dollars(cost)}` : dollars(cost));
  const after = joined([sessions && counted(sessions, "session"), steps && counted(steps, "step"), seconds && duration(seconds), price || (tokens && counted(tokens, "token"))], ", ");
  return joined([
    run.turn.kinds && counted(run.turn.kinds.length, wordFor(run, "turn")),
    run.step.kinds && counted(run.step.kinds.length, "step"),
    run.failed && `${number(run.failed)} failed`,
    (steps || sessions) && `after the halt: ${after}`,
  ]);
}

// The address

function writeAddress() {
  const keys = new URLSearchParams(CONTROLS.map((id) => [id, byId(id).value]).filter(([, value]) => value));
  if (opened) {
    keys.set("run", opened.run.key);
    keys.set(opened.name, opened.at);
  }
  history.replaceState(null, "", `#${keys}`);
  byId("lost").hidden = true;
}

// A key is a digest of the run's name and one of its file. The name alone will do once the file has moved.
function runWithKey(key) {
  const named = runs.filter((run) => run.key.split(".")[0] === key.split(".")[0]);
  return named.find((run) => run.key === key) ?? (named.length === 1 ? named[0] : null);
}

async function readAddress() {
  const keys = new URLSearchParams(location.hash.slice(1));
  for (const id of CONTROLS) {
    byId(id).value = keys.get(id) ?? "";
    if (byId(id).selectedIndex === -1) byId(id).value = "";
  }
  await applyFilters();
  const run = runWithKey(keys.get("run") ?? "");
  const name = Object.keys(VIEWS).find((view) => keys.has(view)), at = Number(keys.get(name));
  const isFound = run && name && hasView(run, name, at);
  byId("lost").hidden = isFound || !(keys.has("run") || location.hash.startsWith("#run-"));
  if (!isFound) return;
  if (!matching.includes(run)) {
    for (const id of CONTROLS) byId(id).value = "";
    await applyFilters();
  }
  while (matching.includes(run) && !run.panel?.isConnected) showMore();
  await (run.strips[name]?.open(at) ?? show(run, { [name]: at }));
}

function onFilter() {
  if (opened) hidePanel();
  writeAddress();
  applyFilters();
}

for (const choice of document.querySelectorAll(".causes button")) {
  choice.addEventListener("click", () => {
    const control = byId(choice.dataset.filter);
    control.value = control.value === choice.value ? "" : choice.value;
    onFilter();
  });
}
for (const id of CONTROLS) byId(id).addEventListener("input", onFilter);
byId("more").addEventListener("click", showMore);
byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePanel();
});
addEventListener("hashchange", readAddress);
readAddress();
