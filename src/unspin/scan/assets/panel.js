// The panel under a run. It shows one view: a step, a turn, the evidence of a halt, a report or the task.

const VIEWS = { step: cellView, turn: cellView, halt: evidenceView, report: reportView, task: taskView };
let opened = null;

// `view` is like { step: 7 }. Only one panel is open at a time, so that the address can name it.
async function show(run, view) {
  const [name, at] = Object.entries(view)[0];
  const opener = run.panel.contains(document.activeElement) ? opened?.opener : document.activeElement;
  if (opened && opened.run !== run) hidePanel();
  const mine = (opened = { run, name, at, opener });
  writeAddress();
  const texts = await textsOf(run);
  if (opened !== mine) return;
  for (const strip of Object.values(run.strips)) strip.select(null);
  const { title, actions, content } = VIEWS[name](run, texts, at, name);
  const focused = run.panel.contains(document.activeElement) && document.activeElement.textContent;
  run.panel.replaceChildren(element("div", { className: "panel-bar" },
    element("b", { role: "status" }, title),
    element("div", { className: "actions" }, actions,
      copyButton("Copy link", () => location.href), button("small", "Close", closePanel))),
  ...content.flat(2).filter(Boolean));
  run.panel.hidden = false;
  if (focused) {
    const again = [...run.panel.querySelectorAll(".actions button:enabled")].find((each) => each.textContent === focused);
    (again ?? run.panel).focus({ preventScroll: true });
  }
  const isTall = run.panel.offsetHeight > innerHeight;
  run.panel.scrollIntoView({ block: isTall ? "start" : "nearest" });
}

function hidePanel() {
  opened.run.panel.hidden = true;
  for (const strip of Object.values(opened.run.strips)) strip.select(null);
  opened = null;
}

function closePanel() {
  if (!opened) return;
  const { run, name, at, opener } = opened;
  hidePanel();
  writeAddress();
  (run.strips[name]?.cells.get(at) ?? opener)?.focus();
}

function hasView(run, name, at) {
  const most = { halt: run.halts.length, report: run.halts.length + run.endingReport, task: run.task ? 1 : 0 }[name];
  return Number.isInteger(at) && at >= 1 && at <= (most ?? run[name].kinds.length);
}

// Steps and turns

function cellView(run, texts, at, noun) {
  const strip = run.strips[noun], record = texts[noun].get(at), earlier = texts[noun].get(record?.like);
  const mover = (label, to) => Object.assign(
    button("small", label, () => show(run, { [noun]: to })), { disabled: !hasView(run, noun, to) });
  strip.select(at, earlier?.n);
  const relation = record?.repeats ? "It repeats" : "Compare";
  return {
    title: strip.labelOf(at),
    actions: [mover("← Previous", at - 1), mover("Next →", at + 1)],
    content: !record ? [note(`The page keeps no text of this ${strip.word}: the run is too long.`)] : [
      asidesOf(record),
      element("div", { className: "sides" },
        side(run, `This ${strip.word}`, record, earlier),
        earlier && side(run, `${relation} ${strip.word} ${number(earlier.n)}`, earlier, record)),
      record.rule && verdictBox(run, record, noun),
    ],
  };
}

const asidesOf = (record) => (record.asides ?? []).map((text) => note(`Before this ${record.is}, ${text}`));

// Two texts that were cut to different lengths would differ where nothing does.
const isComparable = (one, other) => other && (one.limit === other.limit || !(one.cut || other.cut));

function side(run, title, record, other) {
  const against = isComparable(record, other) ? other : {};
  const isSame = against.output === record.output;
  if (record.is === "turn") {
    const { first, last, cost, seconds, unlisted, calls } = record;
    const unseen = calls === undefined ? "calls not logged" : `about ${counted(calls, "call")}, not logged`;
    const spent = [cost !== undefined && (run.estimated ? "about " : "") + dollars(cost), seconds && duration(seconds)];
    const steps = last >= first && button("link", last > first ? `steps ${number(first)} to ${number(last)}` : `step ${number(first)}`,
      () => show(run, { step: first }));
    return element("div", {},
      element("h4", {}, joined([title, ...spent, isSame && "the same words"]), " · ", steps || (unlisted && calls !== 0 ? unseen : "no call")),
      textBlock("output", record.output || "(no last words)", against.output));
  }
  return element("div", {},
    element("h4", {}, joined([title, record.tool, record.exit !== undefined && `exit ${record.exit}`, isSame && !record.cut && "the same result"])),
    textBlock(record.diff ? "call diff" : "call", record.call, against.call),
    textBlock("output", record.output || "(no output)", record.output ? against.output : undefined));
}

function verdictBox(run, { rule, proof, message, diagnosis }, noun) {
  return factsBox([
    ["Rule", rule],
    proof.length && [`Shown by ${noun}s`, proof.map((at) => button("link", number(at), () => show(run, { [noun]: at })))],
    diagnosis && ["Likely cause", withCodeSpans(`${sentence(diagnosis.pattern)}, ${diagnosis.confidence} confidence. ${diagnosis.root_cause}`)],
    diagnosis?.needed && ["What you can do", withCodeSpans(diagnosis.needed)],
    message && ["The agent is told", element("details", {}, element("summary", {}, "Show the message"), message)],
  ]);
}

function factsBox(rows) {
  return element("dl", { className: "diagnosis" },
    rows.filter(Boolean).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

// Halts

function haltTitle({ step, session, ofChain, rule }) {
  const place = ofChain ? (session ? `after session ${number(session)}` : "at the end of a turn") : joined([`at step ${number(step)}`, session && `in session ${number(session)}`], ", ");
  return `Halted ${place} by ${rule}`;
}

function evidenceView(run, texts, at) {
  const halt = run.halts[at - 1], noun = halt.ofChain ? "turn" : "step", word = wordFor(run, noun);
  const { reason, needed, proof, exemption } = texts.halts[at - 1];
  const last = halt.ofChain ? Math.max(...proof) : halt.step;
  const first = Math.min(last, ...proof);
  const records = [...texts[noun].values()].filter(({ n, full }) => n >= first && n <= last && (full || halt.ofChain || proof.includes(n)));
  const items = records.map((record, position) => {
    const missing = position && record.n - records[position - 1].n - 1;
    const earlier = record.like >= first && texts[noun].get(record.like);
    const title = joined([run.strips[noun].labelOf(record.n), earlier && isComparable(record, earlier) && `compared with ${word} ${number(earlier.n)}`]);
    return element("li", { className: proof.includes(record.n) ? "proof" : "" },
      missing && note(`${counted(missing, word)} left out here. The strip opens each.`), asidesOf(record), side(run, title, record, earlier));
  });
  const allow = halt.canAllow && run.allow;
  run.strips[noun]?.select(last);
  return {
    title: haltTitle(halt),
    actions: [button("small", "Report", () => show(run, { report: at }))],
    content: [
      factsBox([
        ["Why", withCodeSpans(reason)],
        allow ? ["If it is wrong", [element("code", {}, allow), " ", copyButton("Copy command", () => allow)]]
          : exemption && ["If it is wrong", withCodeSpans("Add this to `unspin.toml`: ").concat(element("code", {}, exemption))],
        ["If it is right", withCodeSpans(needed)],
      ]),
      note(`A bar stands beside each ${word} that proves the halt. `, element("mark", {}, "Marked"), ` text is not in the ${word} that it is compared with.`),
      element("ol", { className: "evidence" }, items),
    ],
  };
}

function reportView(run, texts, at) {
  const report = texts.halts[at - 1]?.report ?? texts.endingReport;
  const [title, ...lines] = report.split("\n");
  return {
    title: title.replace("# ", ""),
    actions: [copyButton("Copy as Markdown", () => report)],
    content: [element("div", { className: "report" }, reportBlocks(lines))],
  };
}

function taskView(run, texts) {
  return { title: "The task", content: [textBlock("task", texts.task.get(1).output)] };
}

// A report uses only this much of Markdown: headings, fenced blocks, code spans and escapes.
function reportBlocks(lines) {
  const blocks = [];
  while (lines.length) {
    const line = lines.shift();
    const fence = line.match(/^(`{3,})\w*$/)?.[1];
    if (fence) {
      blocks.push(textBlock("", lines.splice(0, lines.indexOf(fence) + 1).slice(0, -1).join("\n")));
    } else if (line.startsWith("## ")) {
      blocks.push(element("h4", {}, line.slice(3)));
    } else if (line) {
      blocks.push(element("p", {}, withCodeSpans(line.replace(/^- /, ""), true)));
    }
  }
  return blocks;
}

function withCodeSpans(text, isMarkdown) {
  const plain = (part) => (isMarkdown ? part.replace(/\\([!-/:-@[-`{-~])/g, "$1") : part);
  return text.split(/(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)/).map((part, at) => [plain(part), "", element("code", {}, part)][at % 3]);
}
