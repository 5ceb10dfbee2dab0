"use strict";
// The page's scripts are joined into one. Text from a run only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const sentence = (name) => capital(name.toLowerCase().replaceAll("_", " "));
const joined = (parts, between = " · ") => parts.filter(Boolean).join(between);
const moment = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const priceIn = (run, cost) => (run.estimated && cost ? `about ${dollars(cost)}` : dollars(cost));

// These give the same text as `support/units.py`. Python rounds a number's exact value, and a tie to even.
function rounding(digits) {
  const { format } = new Intl.NumberFormat("en", { roundingMode: "halfEven", ...digits });
  return (value) => format(value.toFixed(30));
}
const toWhole = rounding({ maximumFractionDigits: 0 });
const toCents = rounding({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const toTwoDigits = rounding({ maximumSignificantDigits: 2 });
const dollars = (amount) => `$${amount > 0 && amount.toPrecision(2) < 0.1 ? toTwoDigits(amount) : toCents(amount)}`;

function duration(seconds) {
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  const count = toWhole(seconds / length);
  return `${count} ${unit}${count === "1" ? "" : "s"}`;
}

const runs = JSON.parse(byId("data").textContent).map((run, index) => ({ ...run, index }));
const runsByKey = new Map(runs.map((run) => [run.key, run]));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const button = (className, label, onclick) => element("button", { type: "button", className, onclick }, label);
const note = (...parts) => element("p", { className: "note" }, ...parts);

function factsBox(className, rows) {
  return element("dl", { className: `facts ${className}` },
    rows.filter(Boolean).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

// Where the browser offers no clipboard, the text is shown selected instead.
function copyButton(label, textOf) {
  const copy = button("small", label, async () => {
    try {
      await navigator.clipboard.writeText(textOf());
      copy.textContent = "Copied";
      copy.onblur = () => (copy.textContent = label);
    } catch {
      const field = element("textarea", { value: textOf(), readOnly: true, ariaLabel: label, rows: 1 });
      copy.replaceWith(field);
      field.select();
    }
  });
  return copy;
}

async function unpacked(pack) {
  if (typeof pack !== "string") return pack;
  const bytes = Uint8Array.from(atob(pack), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// A run's packs hold records of three kinds. Each kind becomes a map from the record's number to it.
async function readTexts(run) {
  const { packs, ...reports } = JSON.parse(byId(`texts-${run.index}`).textContent);
  const texts = { ...reports, step: new Map(), session: new Map(), task: new Map() };
  for (const record of (await Promise.all(packs.map(unpacked))).flat()) texts[record.is].set(record.n, record);
  return texts;
}

const textsOf = (run) => (run.texts ??= readTexts(run));
