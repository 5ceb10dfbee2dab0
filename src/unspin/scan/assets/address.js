// The address, which holds the filters and the open panel.

const haltIn = (run, name, at) => ["halt", "report"].includes(name) && run.halts[at - 1];

function writeAddress() {
  const keys = new URLSearchParams(CONTROLS.filter(({ value }) => value).map(({ id, value }) => [id, value]));
  if (opened) {
    keys.set("run", opened.run.key);
    keys.set(opened.name, opened.at);
    if (haltIn(opened.run, opened.name, opened.at)) keys.set("id", haltIn(opened.run, opened.name, opened.at).id);
  }
  history.replaceState(null, "", `#${keys}`);
  byId("lost").hidden = true;
}

// One half of a key is for where the run lies and how it begins, and one for all that it holds. Either will do.
function runWithKey(key) {
  const halves = key.split(".");
  const alike = runs.filter((run) => run.key.split(".").some((half, at) => half === halves[at]));
  return runsByKey.get(key) ?? (alike.length === 1 ? alike[0] : null);
}

async function readAddress() {
  const keys = new URLSearchParams(location.hash.slice(1));
  for (const control of CONTROLS) {
    control.value = keys.get(control.id) ?? "";
    if (control.selectedIndex === -1) control.value = "";
  }
  await applyFilters();
  const run = runWithKey(keys.get("run") ?? "");
  const name = Object.keys(VIEWS).find((view) => keys.has(view));
  let at = Number(keys.get(name));
  // Once a halt is allowed, the later ones move up.
  if (run && keys.has("id") && haltIn(run, name, at)?.id !== keys.get("id")) at = run.halts.findIndex(({ id }) => id === keys.get("id")) + 1;
  const isFound = run && name && hasView(run, name, at);
  byId("lost").hidden = isFound || !(keys.has("run") || location.hash.startsWith("#run-"));
  // The browser would scroll back to where the reader was, and so away from what the link opens.
  history.scrollRestoration = "manual";
  if (isFound) await show(run, { [name]: at }, true);
  else if (!byId("lost").hidden) byId("lost").scrollIntoView({ block: "center" });
}

addEventListener("hashchange", readAddress);
readAddress();
