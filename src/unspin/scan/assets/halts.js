// A run's halts: a row for each, its evidence and its report.

function haltRows(run) {
  const row = (title, cause, text, ...actions) => element("div", { className: "row stuck" },
    element("p", {}, element("b", {}, title), cause && ` · ${cause}`),
    element("code", { title: text }, text),
    element("span", { className: "actions" }, actions));
  const opener = (label, view) => button("small", label, () => show(run, view));
  return element("div", {},
    run.halts.map((halt, at) => row(halt.title, halt.cause, halt.stuckOn, opener("Evidence", { halt: at + 1 }), opener("Report", { report: at + 1 }))),
    run.endedOn && row(`Ended ${run.ending}`, "", run.endedOn, opener("Report", { report: run.halts.length + 1 })));
}

async function evidenceView(run, texts, at) {
  const halt = run.halts[at - 1], evidence = texts.halts[at - 1];
  const { reason, needed, command, effect, exemption, sessions, tries } = evidence;
  const word = sessions.length ? run.word : "step";
  const copy = (text, label) => [element("code", {}, text), " ", copyButton(label, () => text)];
  const items = await (sessions.length ? provingSessions : tries ? provingTries : provingSteps)(run, evidence, halt, texts);
  return {
    title: halt.title,
    selected: { step: [halt.step], session: [halt.session] },
    actions: [button("small", "Report", () => show(run, { report: at }))],
    content: [
      factsBox("diagnosis", [
        ["Why", withCodeSpans(reason)],
        command ? ["If it is wrong", [copy(command, "Copy command"), element("p", {}, withCodeSpans(effect))]]
          : exemption && ["If it is wrong", [withCodeSpans("Add this to `unspin.toml`: "), copy(exemption, "Copy setting")]],
        ["If it is right", withCodeSpans(needed)],
      ]),
      sessions.length && run.night && !halt.session && note(`These are ${run.word}s of a later loop than the chart's, counted from the person's last message.`),
      note(`A bar stands beside each ${word} that proves the halt. `, element("mark", {}, "Marked"), ` text is not in the ${word} that it is compared with.`),
      element("ol", { className: "evidence" }, items),
    ],
  };
}

const evidenceItem = (isProof, ...content) => element("li", { className: isProof ? "proof" : "" }, content);

function provingSessions(run, { sessions, proof }, halt) {
  return Promise.all(sessions.map(async (record, position) => {
    const isProof = proof.includes(record.n), title = `${capital(run.word)} ${number(record.n)}`;
    const earlier = proof.includes(record.n - 1) ? sessions[position - 1] : undefined;
    return evidenceItem(isProof,
      element("h4", {}, halt.session ? button("link", title, () => show(run, { session: record.n })) : title, !isProof && ", the one before them"),
      recordOf(run, record, earlier),
      isProof && await stepsOf(run, record));
  }));
}

function provingTries(run, { tries }) {
  return tries.map((each, position) => evidenceItem(true, stepSide(`Try ${position + 1}`, each, tries[position - 1])));
}

function provingSteps(run, { proof }, halt, texts) {
  const first = Math.min(halt.step, ...proof);
  const records = [...texts.step.values()].filter(({ n, full }) => n >= first && n <= halt.step && (full || proof.includes(n)));
  return records.map((record, position) => {
    const missing = position && record.n - records[position - 1].n - 1;
    const earlier = record.like >= first && texts.step.get(record.like);
    const title = joined([stepLabel(run, record.n), earlier && isComparable(record, earlier) && `compared with step ${number(earlier.n)}`]);
    return evidenceItem(proof.includes(record.n),
      missing && note(`${counted(missing, "step")} left out here. The strip opens each.`), asidesOf(record), stepSide(title, record, earlier));
  });
}

function reportView(run, texts, at) {
  const report = texts.halts[at - 1]?.report ?? texts.endingReport;
  const [title, ...blocks] = markdownBlocks(report);
  return {
    title: title.textContent,
    actions: [copyButton("Copy as Markdown", () => report)],
    content: [element("div", { className: "report" }, blocks)],
  };
}
