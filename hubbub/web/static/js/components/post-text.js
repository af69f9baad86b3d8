// A post's text with the keyword in bold and, optionally, the words of an explanation highlighted.

import { h } from "../dom.js";

/** `words` with a positive weight are highlighted in the color of `sentiment`. */
export function renderPostText({ text, spans = [] }, words = [], sentiment = "") {
  const codePoints = [...text]; // spans are in code points, not UTF-16 units
  const supportingWords = new Set(words.filter(({ weight }) => weight > 0).map(({ word }) => word));
  const highlightWords = (part) =>
    supportingWords.size
      ? part
          .split(/(\s+)/)
          .map((word) => (supportingWords.has(word) ? h("mark", { class: sentiment }, word) : word))
      : part;
  const nodes = [];
  let offset = 0;
  for (const [start, end] of [...spans, [codePoints.length, codePoints.length]]) {
    nodes.push(highlightWords(codePoints.slice(offset, start).join("")));
    if (end > start) nodes.push(h("b", codePoints.slice(start, end).join("")));
    offset = end;
  }
  return nodes;
}
