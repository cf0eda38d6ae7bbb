// The YAML text area, with its line numbers and its highlighted line range.

import { getElement } from "./dom.js";

/** Must equal the line height of `#source` in designer.css. */
const LINE_HEIGHT_PX = 18;

export const sourceEditor = getElement("source", HTMLTextAreaElement);
const lineHighlight = getElement("line-highlight", HTMLElement);
const gutter = getElement("gutter", HTMLElement);

/** @param {string} source */
export function setEditorText(source) {
  const text = source.replaceAll("\r\n", "\n");
  if (sourceEditor.value !== text) sourceEditor.value = text;
  const lineNumbers = text.split("\n").map((_, index) => index + 1);
  gutter.textContent = lineNumbers.join("\n");
}

/**
 * Highlights `range`, and scrolls to it unless the editor has the focus.
 * @param {{first: number, last: number} | null} range One-based and inclusive. `null` clears the highlight.
 */
export function highlightLines(range) {
  lineHighlight.style.setProperty("--first-line", String(range ? range.first - 1 : 0));
  lineHighlight.style.setProperty("--line-count", String(range ? range.last - range.first + 1 : 0));
  if (range && document.activeElement !== sourceEditor) scrollToLine(range.first);
}

/** @param {number} lineNumber One-based. */
export function moveCursorToLine(lineNumber) {
  const precedingLines = sourceEditor.value.split("\n").slice(0, lineNumber - 1);
  const offset = precedingLines.reduce((length, line) => length + line.length + 1, 0);
  sourceEditor.setSelectionRange(offset, offset);
  sourceEditor.focus();
  scrollToLine(lineNumber);
}

/** @param {number} lineNumber One-based. */
function scrollToLine(lineNumber) {
  const lineTop = (lineNumber - 1) * LINE_HEIGHT_PX;
  const lastVisibleTop = sourceEditor.scrollTop + sourceEditor.clientHeight - 3 * LINE_HEIGHT_PX;
  const isVisible = lineTop >= sourceEditor.scrollTop && lineTop <= lastVisibleTop;
  if (!isVisible) sourceEditor.scrollTop = lineTop - 2 * LINE_HEIGHT_PX;
}

// Enter copies the indentation of the current line.
sourceEditor.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  const currentLine = sourceEditor.value.slice(0, sourceEditor.selectionStart).split("\n").at(-1) ?? "";
  const indentation = currentLine.match(/^ */)?.[0];
  document.execCommand("insertText", false, `\n${indentation}`);
});

sourceEditor.addEventListener("scroll", () => {
  gutter.scrollTop = sourceEditor.scrollTop;
  lineHighlight.style.setProperty("--scroll-top", `${sourceEditor.scrollTop}px`);
});
