// The panel of a run. It shows one view: a step, a session, the evidence of a halt, a report or the task.

const taskView = (run, texts) => ({ title: "The task", content: [textBlock("task", texts.task.get(1).output)] });
const VIEWS = { step: stepView, session: sessionView, halt: evidenceView, report: reportView, task: taskView };
const ROOM_FOR_THE_PANEL = 250;
let opened = null;

// `view` is like { step: 7 }. Only one panel is open at a time, so that the address can name it.
// The focus goes into the panel, or with `toCell` to the view's cell, from where the arrows move on.
async function show(run, view, toCell) {
  const [name, at] = Object.entries(view)[0];
  const focused = document.activeElement, before = opened;
  const opener = before?.run.panel.contains(focused) ? before.opener : focused;
  if (before && before.run !== run) hidePanel();
  await reveal(run);
  const mine = (opened = { run, name, at, opener });
  writeAddress();
  const { title, actions, content, selected } = await VIEWS[name](run, await textsOf(run), at);
  if (opened !== mine) return;
  for (const [noun, strip] of Object.entries(run.strips)) strip.select(...selected?.[noun] ?? []);
  const mover = before?.name === name && focused.closest(".panel-bar") && focused.textContent;
  run.panel.replaceChildren(element("div", { className: "panel-bar" },
    element("b", { role: "status" }, title),
    element("div", { className: "actions" }, actions,
      copyButton("Copy link", () => location.href), button("small", "Close", closePanel))),
  ...content.flat(Infinity).filter(Boolean));
  run.anchors[name].after(run.panel);
  run.panel.closest("details")?.toggleAttribute("open", true);
  run.panel.hidden = false;
  const cell = toCell && run.strips[name]?.cells.get(at);
  const again = [...run.panel.querySelectorAll(".actions button:enabled")].find((each) => each.textContent === mover);
  (cell || again || run.panel).focus({ preventScroll: true });
  bringIntoView(run.panel, cell);
}

function bringIntoView(panel, cell) {
  panel.scrollIntoView({ block: panel.offsetHeight > innerHeight ? "start" : "nearest" });
  const top = (node) => node.getBoundingClientRect().top;
  if (cell && top(cell) < 0 && top(panel) - top(cell) < innerHeight - ROOM_FOR_THE_PANEL) cell.scrollIntoView();
}

function hidePanel() {
  opened.run.panel.hidden = true;
  for (const strip of Object.values(opened.run.strips)) strip.select();
  opened = null;
}

function closePanel() {
  if (!opened) return;
  const { run, name, at, opener } = opened;
  hidePanel();
  writeAddress();
  const places = [run.strips[name]?.cells.get(at), opener, run.anchors[name].querySelector("button")];
  places.find((place) => place && run.card.contains(place) && place.checkVisibility())?.focus();
}

function hasView(run, name, at) {
  const most = {
    step: run.kinds.length,
    session: run.night?.bars.length,
    halt: run.halts.length,
    report: run.halts.length + Boolean(run.endedOn),
    task: run.task ? 1 : 0,
  }[name];
  return Number.isInteger(at) && at >= 1 && at <= most;
}
