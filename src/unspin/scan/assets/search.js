// The search. A run matches if one of its texts holds every term: a step, a session, the task or its heading.

const ON_THE_CARD = { name: "its name, file or project", summary: "its summary", label: "its agent or outcome" };

const plainText = (...parts) => joined(parts.flat(), "\n").toLowerCase().replace(/\s+/g, " ");

// Words, and phrases in straight or curly quotes. A quote within a word is a letter of it.
function termsIn(query) {
  const terms = plainText(query).matchAll(/["“]([^"“”]*)(?:["”](?= |$)|$)|\S+/g);
  return [...terms].map(([word, phrase]) => (phrase ?? word).trim()).filter(Boolean);
}

async function searchableTexts(run) {
  const { step, session, task } = await readTexts(run);
  const each = (records, partsOf) => [...records.values()].map((record) => [record.n, plainText(...partsOf(record))]);
  return {
    step: each(step, (own) => [own.tool, own.call, own.output, own.asides, own.rule]),
    session: each(session, (own) => [own.why, own.files, own.commits, own.last_calls, own.last_words, own.question, own.review, own.failure, own.refused]),
    task: each(task, (own) => [own.output]),
    name: [run.name, run.file, run.project].map((text) => [1, plainText(text)]),
    summary: [[1, plainText(run.night?.opening)]],
    halt: run.halts.map((halt, at) => [at + 1, plainText(halt.title, halt.stuckOn)]),
  };
}

// For each kind of text, the numbers of those that hold the terms.
function matchesIn(run, terms) {
  const holding = (texts) => new Set(texts.filter(([, text]) => terms.every((term) => text.includes(term))).map(([at]) => at));
  const found = Object.entries(terms.length ? run.searchable : {}).map(([kind, texts]) => [kind, holding(texts)]);
  // Only as the whole search, or `log` would find every run in the format `step-log`.
  if (terms.length === 1 && [run.agent, run.outcome].includes(terms[0])) found.push(["label", new Set([1])]);
  return Object.fromEntries(found.filter(([, numbers]) => numbers.size));
}

function foundNote(run) {
  const places = Object.entries(run.found).map(([kind, numbers]) => {
    const [first] = numbers, word = kind === "session" ? run.word : kind;
    const link = (label) => button("link", label, () => show(run, { [kind]: first }, true));
    if (kind in ON_THE_CARD) return ON_THE_CARD[kind];
    if (kind in run.strips) return [`${counted(numbers.size, word)}, first in `, link(`${word} ${number(first)}`)];
    return link(`the ${kind}`);
  });
  return places.length && element("p", { className: "note found-in" }, "Found in ", places.map((place, at) => [at && "; ", place]));
}
