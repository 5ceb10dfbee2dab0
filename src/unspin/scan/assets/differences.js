// Marking what differs between two texts that look alike.

const MOST_COMPARISONS = 2_000_000;
const WORDS = /[\p{L}\p{N}_]+|\s+|[^]/gu;
const LINES = /[^\n]*\n|[^\n]+/g;

// For each piece of `ours`, whether it is missing from the longest sequence that the two share. Null if too long.
function unshared(ours, theirs) {
  let start = 0, end = 0;
  const shorter = Math.min(ours.length, theirs.length);
  while (start < shorter && ours[start] === theirs[start]) start++;
  while (start + end < shorter && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const a = ours.slice(start, ours.length - end), b = theirs.slice(start, theirs.length - end);
  if (a.length * b.length > MOST_COMPARISONS) return null;
  const shared = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      shared[i][j] = a[i] === b[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const flags = ours.map(() => false);
  for (let i = 0, j = 0; i < a.length;) {
    if (a[i] === b[j]) { i++; j++; }
    else if (j < b.length && shared[i][j + 1] > shared[i + 1][j]) j++;
    else flags[start + i++] = true;
  }
  return flags;
}

// The text as [piece, whether it differs] pairs: word by word, or line by line if it is long.
function compared(text, other) {
  for (const unit of other === undefined ? [] : [WORDS, LINES]) {
    const pieces = text.match(unit) ?? [];
    const flags = unshared(pieces, other.match(unit) ?? []);
    if (flags) return pieces.map((piece, at) => [piece, flags[at]]);
  }
  return [[text, other !== undefined]];
}

// A block of text in which all that `other` lacks is marked. A diff's lines are coloured by their sign.
function textBlock(className, text, other) {
  const block = element("pre", { className, tabIndex: 0 });
  const signs = className.includes("diff") ? text.split("\n").map((line) => ({ "+": "added", "-": "removed" })[line[0]]) : [];
  let lines = 0, line = null;
  for (const [piece, differs] of compared(text, other)) {
    for (const part of piece.match(LINES) ?? []) {
      line ??= block.appendChild(element("span", { className: signs[lines++] ?? "" }));
      if (differs && line.lastChild?.nodeName !== "MARK") line.append(element("mark", {}));
      (differs ? line.lastChild : line).append(part);
      if (part.endsWith("\n")) line = null;
    }
  }
  block.normalize();
  return block;
}
