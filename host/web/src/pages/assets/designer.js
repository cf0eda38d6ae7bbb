// The entry point of the designer: its buttons, forms, palette search and keyboard shortcuts.

import { findCard, fitDiagram } from "./canvas.js";
import { addDelegatedListener, getElement, isFormFieldEvent, isTextField, queryAll } from "./dom.js";
import {
  applyEdit,
  applyHistoryStep,
  clearSavedDraft,
  draft,
  enqueueOperation,
  refreshDraft,
  resetDraft,
  selectStep,
} from "./draft.js";
import { startDrag } from "./drag_drop.js";
import { postRequest } from "./forms.js";
import { moveCursorToLine, sourceEditor } from "./source_editor.js";

/** @type {Record<string, number | undefined>} */
const FOCUS_OFFSETS_BY_KEY = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 };
const VISIBLE_ACTIVITY_SELECTOR = "[data-activity]:not([hidden])";

const searchField = getElement("search", HTMLInputElement);

/** @param {string | undefined} path */
async function removePath(path) {
  await applyEdit({ kind: "remove", path });
  if (path === draft.selectedPath) await selectStep("");
}

async function deployDraft() {
  const result = await postRequest("/design/deploy", draft);
  clearSavedDraft();
  location.assign(result.location);
}

function downloadDraft() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([draft.source], { type: "application/yaml" }));
  link.download = `${getElement("title", HTMLElement).textContent || "workflow"}.yaml`;
  link.click();
  URL.revokeObjectURL(link.href);
}

function filterPalette() {
  const query = searchField.value.trim().toLowerCase();
  for (const button of queryAll("[data-activity]")) {
    const searchableText = `${button.dataset.activity} ${button.textContent}`.toLowerCase();
    button.toggleAttribute("hidden", !searchableText.includes(query));
  }
}

addDelegatedListener("click", "#undo", () => applyHistoryStep("undo"));
addDelegatedListener("click", "#redo", () => applyHistoryStep("redo"));
addDelegatedListener("click", "#reset", resetDraft);
addDelegatedListener("click", "#deploy", () => enqueueOperation(deployDraft));
addDelegatedListener("click", "#download", downloadDraft);

addDelegatedListener("click", "#diagram", (_, { target }) => {
  if (!(target instanceof Element) || target.closest(".drop-target")) return;
  selectStep(target.closest(".card")?.getAttribute("data-step") ?? "");
});

addDelegatedListener("click", "[data-select-step], [data-line]", async ({ dataset }) => {
  const { selectStep: stepPath, line } = dataset;
  await selectStep(stepPath ?? draft.selectedPath);
  if (stepPath) findCard(stepPath)?.focus();
  else if (line) moveCursorToLine(Number(line));
});

addDelegatedListener("click", "[data-remove-path]", ({ dataset }) => removePath(dataset.removePath));

addDelegatedListener("click", "button[data-extend-path]", ({ dataset }) => {
  applyEdit({ kind: "extend", path: dataset.extendPath });
});

addDelegatedListener("submit", "form[data-extend-path]", (form, event) => {
  event.preventDefault();
  if (!(form instanceof HTMLFormElement)) return;
  applyEdit({ kind: "extend", path: form.dataset.extendPath, name: new FormData(form).get("name") });
  form.reset();
});

addDelegatedListener("change", "#inspector .field [name]", (field) => {
  if (isTextField(field)) applyEdit({ kind: "set", path: field.name, text: field.value });
});

addDelegatedListener("input", "#search", filterPalette);

addDelegatedListener("keydown", "#search", (_, event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  const matches = queryAll(VISIBLE_ACTIVITY_SELECTOR);
  const bestMatch = matches.find(({ dataset }) => dataset.activity === searchField.value) ?? matches[0];
  if (event.key === "Enter") startDrag(bestMatch);
  else bestMatch?.focus();
});

// The arrow keys move the focus between the elements that match the same selector.
for (const selector of [".card", ".drop-target.accepting", VISIBLE_ACTIVITY_SELECTOR]) {
  addDelegatedListener("keydown", selector, (element, event) => {
    const offset = FOCUS_OFFSETS_BY_KEY[event.key];
    if (!offset) return;
    event.preventDefault();
    const elements = queryAll(selector);
    elements[elements.indexOf(element) + offset]?.focus();
  });
}

addDelegatedListener("keydown", ".card", async (card, event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const path = card.dataset.step ?? "";
  if (event.key.toLowerCase() === "m") {
    startDrag(card);
  } else if (event.key === "Delete" || event.key === "Backspace") {
    await removePath(path);
    const nextFocus = findCard(path) ?? queryAll(".card").at(-1) ?? getElement("diagram", HTMLElement);
    nextFocus.focus();
  } else if (event.key === "Enter" || event.key === " ") {
    event.preventDefault();
    await selectStep(path);
    queryAll("#inspector .padded :is(input, textarea, button)")[0]?.focus();
  }
});

addDelegatedListener("keydown", "body", (_, event) => {
  const key = event.key.toLowerCase();
  const isHistoryShortcut = (event.ctrlKey || event.metaKey) && (key === "z" || key === "y");
  // Form fields other than the YAML editor keep the browser's own undo.
  const usesNativeUndo = isFormFieldEvent(event) && event.target !== sourceEditor;
  if (!isHistoryShortcut || usesNativeUndo) return;
  event.preventDefault();
  applyHistoryStep(key === "y" || event.shiftKey ? "redo" : "undo");
});

await refreshDraft();
fitDiagram();
