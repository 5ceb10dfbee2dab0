// A night: the chart of its sessions, and the view of one session's record.

const MEASURES = {
  cost: ["Dollars", dollars],
  tokens: ["Tokens", (value) => counted(value, "token")],
  seconds: ["Time", duration],
  calls: ["Calls", (value) => counted(value, "call")],
};
const DENSE_FROM = 60;
const STEPS_LISTED = 12;

class Chart extends Strip {
  constructor(run) {
    const { bars } = run.night;
    super(run, "session", run.word, bars.map((bar) => bar.mark ?? ".").join(""), joined(["chart", bars.length >= DENSE_FROM && "dense"], " "));
  }

  labelOf(at) {
    const { measure, bars } = this.run.night, { kind, result, value, mark, opinion, pause } = bars[at - 1];
    return joined([
      `${capital(this.word)} ${number(at)}`, result, { wait: "waiting", busy: "but stuck" }[kind], value && MEASURES[measure][1](value),
      opinion && `reviewer: ${opinion}`, result !== "halted" && ACTIONS[mark], pause && `after a pause of ${duration(pause)}`,
    ]);
  }

  draw() {
    const { bars } = this.run.night;
    this.highest = bars.reduce((most, bar) => Math.max(most, bar.value ?? 0), 0);
    this.cells = new Map(bars.map((bar, index) => {
      const cell = this.cell(index + 1, "bar", bar.kind, bar.pause && "paused", bar.objects && "objects");
      const height = this.highest ? (bar.value ?? 0) / this.highest : 0.5;
      cell.appendChild(element("i", {})).style.height = `${100 * height}%`;
      return [index + 1, cell];
    }));
    for (const cell of this.cells.values()) this.node.append(cell);
  }
}

function chartFigure(run) {
  const { measure, bars, shares } = run.night, chart = run.strips.session;
  const [first, last] = run.night.steps;
  const [name, format] = MEASURES[measure] ?? [];
  const key = (className, label) => element("li", {}, element("i", { className }), label);
  const has = (mark) => chart.marks.includes(mark);
  const plot = element("div", { className: "plot" },
    chart.highest && element("p", { className: "axis top" }, format(chart.highest)),
    chart.node,
    element("p", { className: "axis", ariaHidden: true }, element("span", {}, "1"), bars.length > 1 && element("span", {}, number(bars.length))));
  plot.style.setProperty("--bars", bars.length);
  return element("figure", {},
    element("figcaption", {}, name ? `${name} by ${run.word}` : `${capital(run.word)}s`, measure !== "cost" && " (the cost is not known)"),
    element("dl", { className: "figures" }, shares.map((share) => shareFigure(run, share))),
    plot,
    isPartOfRun(run) && note(`This loop is steps ${number(first)} to ${number(last)} of ${number(run.kinds.length)}. The strip below has the rest of the run.`),
    element("ul", { className: "legend", ariaLabel: "Legend of the chart" },
      has("w") && key("sign warn", "warned"),
      bars.some((bar) => bar.objects) && key("sign objects", "the reviewer objects"),
      has("h") && key("sign halt", "halted"),
      has("a") && key("sign after", "after the halt"),
      run.found.session && key("sign found", "found"),
      bars.some((bar) => bar.pause) && key("sign paused", "a pause")));
}

// A person's message begins another loop, and the journal holds one.
const isPartOfRun = ({ part, kinds, night: { steps } }) => !part && steps?.[1] > 0 && steps[1] - steps[0] + 1 < kinds.length;

function shareFigure(run, { kind, name, sessions, seconds, dollars: cost }) {
  const count = counted(sessions, run.word), time = seconds && duration(seconds);
  const price = run.night.measure === "cost" && dollars(cost ?? 0);
  const [main, ...rest] = (kind === "wait" ? [time, sessions && count, cost && price] : [price, count, time]).filter(Boolean);
  return element("div", {},
    element("dt", {}, element("i", { className: `swatch ${kind}` }), joined([name, joined(rest, ", ")], ": ")),
    element("dd", {}, main ?? "none"));
}

function groupList(run) {
  return element("ol", { className: "groups" }, run.night.groups.map(([first, last, result, why]) => element("li", {},
    button("", [
      element("span", {}, first === last ? number(first) : `${number(first)}–${number(last)}`),
      element("b", {}, result),
      element("span", { title: why }, why),
    ], () => show(run, { session: first })))));
}

async function sessionView(run, texts, at) {
  const record = texts.session.get(at), earlier = record.result === "idle" ? texts.session.get(at - 1) : undefined;
  return {
    title: run.strips.session.labelOf(at),
    selected: { session: [at] },
    actions: [run.strips.session.movers(at), run.night.bars.length >= DENSE_FROM && jumper(run, at)],
    content: [recordOf(run, record, earlier), await stepsOf(run, record)],
  };
}

// The bars of a long night are too thin for a finger.
function jumper(run, at) {
  const field = element("input", { type: "number", min: 1, max: run.night.bars.length, value: at, ariaLabel: `Go to ${run.word}` });
  field.onchange = () => hasView(run, "session", field.valueAsNumber) && show(run, { session: field.valueAsNumber });
  return field;
}

// `earlier` is the session with whose last words these are compared.
function recordOf(run, record, earlier) {
  const { start, seconds, cost, tokens, calls, files, more_files: moreFiles } = record;
  const lines = (texts) => textBlock("", texts.join("\n"));
  const took = joined([
    cost !== undefined && priceIn(run, cost), seconds !== undefined && duration(seconds),
    calls !== undefined && counted(calls, "call"), tokens && counted(tokens, "token"), start && `from ${moment(start)}`,
  ], ", ");
  return factsBox("record", [
    ["Counted as", [element("b", {}, record.result), `: ${record.why}`]],
    took && ["Took", took],
    record.question && record.question !== record.last_words && ["It asks", lines([record.question])],
    record.review && ["The reviewer", [
      record.review,
      record.sent && element("details", {}, element("summary", {}, "What it was sent"), lines([record.sent])),
    ]],
    ["Files", files.length ? lines([...files, ...(moreFiles ? [`and ${number(moreFiles)} more`] : [])]) : "none changed, notes aside"],
    record.commits.length && ["Commits", lines(record.commits)],
    record.refused.length && ["The host refused", lines(record.refused)],
    record.failure && ["Still failing", lines([record.failure])],
    [record.host_error ? "The host's error" : "Last words",
      record.last_words ? textBlock("output", record.last_words, earlier?.last_words || undefined) : "none in the log"],
  ]);
}

// Each opens its step. Without a transcript there are only the last few, as the record has them.
async function stepsOf(night, { run: key, first, last, calls, last_calls: lastCalls }) {
  const run = key ? runsByKey.get(key) : night;
  if (!run || last < first) {
    if (lastCalls.length) return [element("h4", {}, "Its last calls. The page has no transcript of it."), textBlock("", lastCalls.join("\n"))];
    return note(calls === 0 ? "It made no tool call." : "The log does not list its calls.");
  }
  const { step } = await textsOf(run), end = Math.min(last, first + STEPS_LISTED - 1);
  const link = (at, label) => element("li", {}, button("", label, () => show(run, { step: at })));
  return [
    element("h4", {}, "Its steps"),
    element("ol", { className: "groups calls" },
      Array.from({ length: end - first + 1 }, (_, index) => first + index).map((at) => link(at, [
        element("span", {}, `Step ${number(at)}`),
        element("i", { className: `step ${run.kinds[at - 1]}`, title: STEP_KINDS[run.kinds[at - 1]] }),
        element("code", {}, joined([step.get(at)?.tool, step.get(at)?.call], ": ")),
      ])),
      end < last && link(end + 1, element("span", {}, `and ${number(last - end)} more, to step ${number(last)}`))),
  ];
}
