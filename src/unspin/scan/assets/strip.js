// A strip: one cell for each step of a run, or for each turn of a chain.

const CELLS_AT_ONCE = 600;
const KINDS = {
  step: { p: "progress", r: "repeat", n: "nothing new", f: "new failure", x: "same failure", y: "failure", w: "wait", o: "" },
  turn: { p: "progress", n: "idle", w: "ended on an error", o: "" },
};
const MARKS = { w: "warn", b: "block", h: "halt", a: "after" };
const ACTIONS = { w: "warned", b: "blocked", h: "halted", a: "after the halt" };

class Strip {
  constructor(run, noun) {
    Object.assign(this, { run, noun, word: wordFor(run, noun) }, run[noun]);
    this.length = this.kinds.length;
    this.node = element("div", {
      className: joined(["strip", `${noun}s`, this.length > 70 && "long"], " "),
      role: "toolbar",
      ariaLabel: `${capital(this.word)}s of ${run.name}`,
    });
    this.node.addEventListener("keydown", (event) => this.onKey(event));
    this.draw(this.marks.indexOf("h") + 1 || this.marks.search(/[bw]/) + 1 || 1);
  }

  labelOf(at) {
    return joined([`${capital(this.word)} ${number(at)}`, KINDS[this.noun][this.kinds[at - 1]], ACTIONS[this.marks[at - 1]]]);
  }

  open(at) {
    return show(this.run, { [this.noun]: at }).then(() => this.cells.get(at)?.focus({ preventScroll: true }));
  }

  draw(around) {
    const first = Math.max(1, Math.min(around - CELLS_AT_ONCE / 2, this.length - CELLS_AT_ONCE + 1));
    const last = Math.min(this.length, first + CELLS_AT_ONCE - 1);
    this.cells = new Map();
    for (let at = first; at <= last; at++) {
      const cell = button(`step ${this.kinds[at - 1]} ${MARKS[this.marks[at - 1]] ?? ""}`, "", () => this.open(at));
      Object.assign(cell, { title: this.labelOf(at), tabIndex: at === around ? 0 : -1 }).dataset.at = at;
      this.cells.set(at, cell);
    }
    this.node.replaceChildren(...[
      first > 1 && button("small", `← ${number(first - 1)} earlier`, () => this.open(first - 1)),
      ...this.cells.values(),
      last < this.length && button("small", `${number(this.length - last)} later →`, () => this.open(last + 1)),
    ].filter(Boolean));
    for (const at of this.noun === "step" ? this.run.found ?? [] : []) this.cells.get(at)?.classList.add("found");
  }

  onKey(event) {
    const at = Number(event.target.dataset.at);
    const nextMark = this.marks.slice(at).search(/[wbh]/) + 1;
    const target = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 1,
      End: this.length,
      n: nextMark ? at + nextMark : this.marks.search(/[wbh]/) + 1,
    }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(target >= 1 && target <= this.length)) return;
    event.preventDefault();
    this.open(target);
  }

  select(at, earlier) {
    if (at && !this.cells.has(at)) this.draw(at);
    for (const [position, cell] of this.cells) {
      cell.ariaCurrent = position === at ? "true" : null;
      cell.classList.toggle("earlier", position === earlier);
      if (at) cell.tabIndex = position === at ? 0 : -1;
    }
  }
}
