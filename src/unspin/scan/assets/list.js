// The list of runs, and its filters.

const RUNS_AT_ONCE = 40;
const collator = new Intl.Collator("en", { numeric: true });
const ORDERS = {
  "": (a, b) => a.index - b.index,
  newest: (a, b) => (b.ended ?? 0) - (a.ended ?? 0),
  longest: (a, b) => b.kinds.length - a.kinds.length,
  failed: (a, b) => b.failed - a.failed,
  name: (a, b) => collator.compare(a.name, b.name),
};
// The id of each is also a key of the address, and for a filter the fact of a run that it goes by.
const CONTROLS = [...document.querySelectorAll(".controls :is(input, select)")];
const FILTERS = CONTROLS.filter(({ id }) => id !== "search" && id !== "order");
let matching = [];
let latestFiltering = 0;
let filtering;

// A search takes a while, and then draws all cards anew. Whoever needs a card waits for `filtering`.
const applyFilters = () => (filtering = filterRuns());

async function filterRuns() {
  const mine = ++latestFiltering, terms = termsIn(byId("search").value);
  const kept = runs.filter((run) => FILTERS.every(({ id, value }) => !value || run[id] === value));
  for (const run of terms.length ? kept : []) {
    if (run.searchable) continue;
    byId("count").textContent = "Searching…";
    run.searchable = await searchableTexts(run);
    if (mine !== latestFiltering) return;
  }
  for (const run of kept) run.found = matchesIn(run, terms);
  matching = kept.filter((run) => !terms.length || Object.keys(run.found).length).sort(ORDERS[byId("order").value]);
  const all = counted(runs.length, "run");
  byId("count").textContent = matching.length === runs.length ? all : `${number(matching.length)} of ${all}`;
  for (const choice of document.querySelectorAll(".causes button")) {
    choice.ariaPressed = String(byId(choice.dataset.filter).value === choice.value);
  }
  if (FILTERS.some(({ value }) => value)) showFilters(true);
  opened = null;
  byId("runs").replaceChildren();
  showMore();
  const hint = terms.length ? " All words must be in one step or session, and the page keeps only the ends of a long output." : "";
  if (!matching.length) byId("runs").append(element("p", { className: "card note" }, `No run matches.${hint}`));
}

function showFilters(isShown) {
  byId("filters").hidden = !isShown;
  byId("filter").ariaExpanded = isShown;
}

const shownRuns = () => byId("runs").querySelectorAll(":scope > .run").length;

function showMore(until = shownRuns() + RUNS_AT_ONCE) {
  const firstPlain = matching.find((run) => !run.night);
  for (const run of matching.slice(shownRuns(), until)) {
    byId("runs").append(...(run === firstPlain ? [stepLegend()] : []), (run.card = runCard(run)));
  }
  byId("more").hidden = until >= matching.length;
}

// Puts the run's card on the page. Filters that hide it give way.
async function reveal(run) {
  await filtering;
  if (!matching.includes(run)) {
    for (const control of CONTROLS) control.value = "";
    await applyFilters();
  }
  if (!run.card?.isConnected) showMore(matching.indexOf(run) + 1);
}

function runCard(run) {
  const { night, part } = run;
  run.strips = { ...(night?.bars.length && { session: new Chart(run) }), ...(run.kinds && { step: new Steps(run) }) };
  run.panel = element("div", { className: "panel", hidden: true, role: "group", ariaLabel: "Details", tabIndex: -1 });
  const task = run.task && element("p", { className: "row" },
    element("span", { className: "about" }, run.task), button("small", "Task", () => show(run, { task: 1 })));
  const halts = haltRows(run), chart = run.strips.session && chartFigure(run), steps = run.strips.step?.node;
  run.anchors = { task, session: chart, step: steps, halt: halts, report: halts };
  const badge = (className, text) => element("span", { className: `badge ${className}` }, text);
  const loop = !night && runsByKey.get(part?.night);
  return element("article", { className: "run" },
    element("div", { className: "title" },
      run.verdict && badge(run.verdict, run.verdict),
      run.endedOn && badge("ending", `ended ${run.ending}`),
      element("h3", { title: run.file, tabIndex: -1 }, run.name),
      element("span", { className: "counts" }, countsOf(run))),
    task,
    element("p", { className: "note" }, joined([run.subAgent && "sub-agent", run.project || run.file, run.agent, run.ended && moment(run.ended)])),
    foundNote(run),
    loop && note("It is ", button("link", `${loop.word} ${number(part.session)} of a loop`, () => show(loop, { session: part.session }))),
    !night ? [steps ?? note("The log lists no tool call."), halts] : [
      element("div", { className: "opening" }, markdownBlocks(night.opening)),
      halts,
      chart && [chart, groupList(run)],
      steps && element("details", { className: "all-steps", open: run.halts.some((halt) => !halt.session) },
        element("summary", {}, joined([counted(run.kinds.length, "step"), part && `of its first ${run.word}; each later one is a run of its own below`], " ")),
        stepLegend(), steps),
    ]);
}

function countsOf(run) {
  const { steps, sessions, seconds, tokens, dollars: cost } = run.after;
  const price = cost && priceIn(run, cost);
  const after = joined([sessions && counted(sessions, "session"), steps && counted(steps, "step"), seconds && duration(seconds), price || (tokens && counted(tokens, "token"))], ", ");
  const hasAllSteps = !(run.night && run.part);
  return joined([
    run.night?.bars.length && counted(run.night.bars.length, run.word),
    hasAllSteps && run.kinds && counted(run.kinds.length, "step"),
    hasAllSteps && run.failed && `${number(run.failed)} failed`,
    (steps || sessions) && `after the halt: ${after}`,
  ]);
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
for (const control of CONTROLS) control.addEventListener("input", onFilter);
byId("filter").addEventListener("click", () => showFilters(byId("filters").hidden));
showFilters(runs.length > 1 && !matchMedia("(max-width: 720px)").matches);
byId("more").addEventListener("click", () => {
  const next = matching[shownRuns()];
  showMore();
  next.card.querySelector("h3").focus();
});
byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePanel();
});
