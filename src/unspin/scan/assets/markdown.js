// Reports and summaries use only this much of Markdown: headings, blocks of code, code spans and escapes.

function markdownBlocks(text) {
  const blocks = [], lines = text.split("\n");
  while (lines.length) {
    const line = lines.shift();
    const fence = line.match(/^(`{3,})\w*$/)?.[1], heading = line.match(/^#{1,2} /)?.[0];
    if (fence) {
      blocks.push(textBlock("", lines.splice(0, lines.indexOf(fence) + 1).slice(0, -1).join("\n")));
    } else if (line.startsWith("    ")) {
      const indented = [line];
      while (lines[0]?.startsWith("    ")) indented.push(lines.shift());
      blocks.push(textBlock("", indented.map((each) => each.slice(4)).join("\n")));
    } else if (line) {
      blocks.push(element(heading ? "h4" : "p", {}, withCodeSpans(line.replace(heading ?? /^- /, ""), true)));
    }
  }
  return blocks;
}

function withCodeSpans(text, isMarkdown) {
  const plain = (part) => (isMarkdown ? part.replace(/\\([!-/:-@[-`{-~])/g, "$1") : part);
  // In a plain sentence, what stands in «» is someone else's, backticks and all.
  if (!isMarkdown && /«[^»]*»/.test(text)) return text.split(/(«[^»]*»)/).map((part, at) => (at % 2 ? part : withCodeSpans(part)));
  return text.split(/(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)/).map((part, at) => [plain(part), "", element("code", {}, part)][at % 3]);
}
