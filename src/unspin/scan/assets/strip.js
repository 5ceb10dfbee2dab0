// A row of cells that is one stop for the Tab key: a run's steps, or a night's sessions.

const MARKS = { w: "warn", b: "block", h: "halt", e: "halt", a: "after" };
const ACTIONS = { w: "warned", b: "blocked", h: "halted", e: "the last before the halt", a: "after the halt" };

// A subclass gives `labelOf`, and `draw`, which fills `cells` with those around a number.
class Strip {
  constructor(run, noun, word, marks, className) {
    Object.assign(this, { run, noun, word, marks, length: marks.length });
    this.node = element("div", { className, role: "toolbar", ariaLabel: `${capital(word)}s of ${run.name}` });
    this.node.addEventListener("keydown", (event) => this.onKey(event));
    const first = marks.search(/[he]/) + 1 || marks.search(/[bw]/) + 1 || 1;
    this.draw(first);
    if (this.cells.has(first)) this.cells.get(first).tabIndex = 0;
  }

  cell(at, ...classes) {
    const found = this.run.found[this.noun]?.has(at) && "found";
    const cell = button(joined([...classes, MARKS[this.marks[at - 1]], found], " "), "", () => this.open(at));
    Object.assign(cell, { title: this.labelOf(at), tabIndex: -1 }).dataset.at = at;
    return cell;
  }

  open(at) {
    return show(this.run, { [this.noun]: at }, true);
  }

  onKey(event) {
    const at = Number(event.target.dataset.at);
    const nextMark = this.marks.slice(at).search(/[wbhe]/) + 1;
    const target = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 1,
      End: this.length,
      n: nextMark ? at + nextMark : this.marks.search(/[wbhe]/) + 1,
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

  movers(at) {
    return [["← Previous", at - 1], ["Next →", at + 1]].map(([label, to]) => Object.assign(
      button("small", label, () => show(this.run, { [this.noun]: to })), { disabled: to < 1 || to > this.length }));
  }
}
