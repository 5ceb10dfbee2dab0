// A run's steps: their strip, and the view of one.

const STEPS_AT_ONCE = 600;
const STEP_KINDS = {
  p: "progress", i: "new only to an idle session", r: "repeat", n: "nothing new",
  f: "new failure", x: "same failure", y: "failure", w: "wait", o: "",
};

class Steps extends Strip {
  constructor(run) {
    super(run, "step", "step", run.marks, joined(["strip", run.marks.length > 70 && "long"], " "));
  }

  labelOf(at) {
    return stepLabel(this.run, at);
  }

  draw(around) {
    const first = Math.max(1, Math.min(around - STEPS_AT_ONCE / 2, this.length - STEPS_AT_ONCE + 1));
    const last = Math.min(this.length, first + STEPS_AT_ONCE - 1);
    this.cells = new Map();
    for (let at = first; at <= last; at++) this.cells.set(at, this.cell(at, "step", this.run.kinds[at - 1]));
    this.node.replaceChildren(...[
      first > 1 && button("small", `← ${number(first - 1)} earlier`, () => this.open(first - 1)),
      ...this.cells.values(),
      last < this.length && button("small", `${number(this.length - last)} later →`, () => this.open(last + 1)),
    ].filter(Boolean));
  }
}

const stepLabel = (run, at) => joined([`Step ${number(at)}`, STEP_KINDS[run.kinds[at - 1]], ACTIONS[run.marks[at - 1]]]);
const stepLegend = () => byId("legend").content.firstElementChild.cloneNode(true);

async function stepView(run, texts, at) {
  const record = texts.step.get(at), earlier = texts.step.get(record?.like);
  const night = runsByKey.get(run.part?.night) ?? run;
  const sessions = [...(await textsOf(night)).session.values()];
  const session = sessions.find((each) => (each.run || night.key) === run.key && each.first <= at && at <= each.last);
  return {
    title: stepLabel(run, at),
    selected: { step: [at, earlier?.n], session: night === run && session ? [session.n] : [] },
    actions: run.strips.step.movers(at),
    content: [
      session && note("In ", button("link", `${night.word} ${number(session.n)}`, () => show(night, { session: session.n }))),
      !record ? note("The page keeps no text of this step: the run is too long.") : [
        asidesOf(record),
        element("div", { className: "sides" },
          stepSide("This step", record, earlier),
          earlier && stepSide(`${record.repeats ? "It repeats" : "Compare"} step ${number(earlier.n)}`, earlier, record)),
        record.rule && verdictBox(run, record),
      ],
    ],
  };
}

const asidesOf = (record) => (record.asides ?? []).map((text) => note(`Before this step, ${text}`));

// Two texts that were cut to different lengths would differ where nothing does.
const isComparable = (one, other) => other && (one.limit === other.limit || !(one.cut || other.cut));

function stepSide(title, record, other) {
  const against = isComparable(record, other) ? other : {};
  const isSame = against.output === record.output && !record.cut;
  return element("div", {},
    element("h4", {}, joined([title, record.tool, record.exit !== undefined && `exit ${record.exit}`, isSame && "the same result"])),
    textBlock(record.diff ? "call diff" : "call", record.call, against.call),
    textBlock("output", record.output || "(no output)", record.output ? against.output : undefined));
}

function verdictBox(run, { rule, proof, message, diagnosis }) {
  return factsBox("diagnosis", [
    ["Rule", rule],
    proof.length && ["Shown by steps", proof.map((at) => button("link", number(at), () => show(run, { step: at })))],
    diagnosis && ["Likely cause", withCodeSpans(`${sentence(diagnosis.pattern)}, ${diagnosis.confidence} confidence. ${diagnosis.root_cause}`)],
    diagnosis?.needed && ["What you can do", withCodeSpans(diagnosis.needed)],
    message && ["The agent is told", element("details", {}, element("summary", {}, "Show the message"), message)],
  ]);
}
