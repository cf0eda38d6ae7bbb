// The draft and its undo history. The source is saved in `sessionStorage`, and the server renders each version.

import { findCard, selectCard } from "./canvas.js";
import { getElement } from "./dom.js";
import { postRequest } from "./forms.js";
import { patchInnerHtml } from "./patch.js";
import { highlightLines, setEditorText, sourceEditor } from "./source_editor.js";
import { getErrorMessage, showToast } from "./toast.js";

/**
 * @typedef {object} DraftView The response of `/design/edit`.
 * @property {string} source
 * @property {string} name
 * @property {string} selectedPath
 * @property {{first: number, last: number} | null} selectedLines
 * @property {string | null} diagram
 * @property {string | null} inspector
 * @property {string} problems
 * @property {boolean} isDeployable
 * @property {boolean} isNameDeployed
 */
/** @typedef {{source: string, selectedPath: string}} Draft */

const MAX_UNDO_STATES = 200;
const TYPING_DEBOUNCE_MS = 300;

const main = getElement("main", HTMLElement);
const storageKey = `draft${location.search}`;
/** @type {string} */
const originalSource = JSON.parse(sourceEditor.dataset.source ?? "");

/** @type {Draft} */
export const draft = { source: sessionStorage.getItem(storageKey) ?? originalSource, selectedPath: "" };
/** @type {{undo: Draft[], redo: Draft[]}} */
const historyStacks = { undo: [], redo: [] };
let lastOperation = Promise.resolve();
let pendingOperationCount = 0;
/** Zero unless typed text is waiting to be sent. */
let debounceTimer = 0;

/**
 * Runs `operation` after all earlier operations, so that each edit applies to the previous edit's result.
 * @param {() => Promise<unknown>} operation
 */
export function enqueueOperation(operation) {
  pendingOperationCount += 1;
  main.ariaBusy = "true";
  lastOperation = lastOperation.then(async () => {
    try {
      await operation();
    } catch (error) {
      showToast(getErrorMessage(error));
    }
    pendingOperationCount -= 1;
    main.ariaBusy = String(pendingOperationCount > 0 || debounceTimer !== 0);
  });
  return lastOperation;
}

function pushUndoState() {
  historyStacks.undo = [...historyStacks.undo, { ...draft }].slice(-MAX_UNDO_STATES);
  historyStacks.redo = [];
}

/**
 * Sends the draft and the optional `edit` to the server, and renders the response.
 * @param {object} [edit]
 */
async function syncDraft(edit) {
  const sentSource = draft.source;
  /** @type {DraftView} */
  const view = await postRequest("/design/edit", { ...draft, edit });
  // Text typed during the request takes precedence. Its own debounce timer sends it.
  if (draft.source !== sentSource) return;
  if (view.source !== sentSource) pushUndoState();
  draft.source = view.source;
  draft.selectedPath = view.selectedPath;
  renderView(view);
}

/** @param {DraftView} view */
function renderView(view) {
  const deployButton = getElement("deploy", HTMLButtonElement);
  if (view.diagram !== null && view.inspector !== null) {
    patchInnerHtml(getElement("diagram", HTMLElement), view.diagram);
    patchInnerHtml(getElement("inspector", HTMLElement), view.inspector);
    getElement("title", HTMLElement).textContent = view.name;
    deployButton.textContent = view.isNameDeployed ? "Deploy a new version" : "Deploy";
  }
  main.classList.toggle("stale", view.diagram === null);
  patchInnerHtml(getElement("problems", HTMLElement), view.problems);
  selectCard(findCard(view.selectedPath));
  deployButton.disabled = !view.isDeployable;
  handleSourceChange();
  highlightLines(view.selectedLines);
}

/** Updates the editor and the history buttons from `draft.source`, and saves it. */
function handleSourceChange() {
  setEditorText(draft.source);
  getElement("undo", HTMLButtonElement).disabled = historyStacks.undo.length === 0;
  getElement("redo", HTMLButtonElement).disabled = historyStacks.redo.length === 0;
  getElement("reset", HTMLButtonElement).disabled = draft.source === originalSource;
  try {
    sessionStorage.setItem(storageKey, draft.source);
  } catch {
    showToast("The draft exceeds the browser's storage quota. Reloading the page will discard its changes.");
  }
}

/** @param {object} edit */
export function applyEdit(edit) {
  return enqueueOperation(() => syncDraft(edit));
}

export function refreshDraft() {
  return enqueueOperation(() => syncDraft());
}

/** @param {string} path The path of a step, or an empty string for the workflow. */
export function selectStep(path) {
  return enqueueOperation(() => {
    draft.selectedPath = path;
    return syncDraft();
  });
}

/** @param {"undo" | "redo"} direction */
export function applyHistoryStep(direction) {
  return enqueueOperation(async () => {
    const restoredDraft = historyStacks[direction].pop();
    if (!restoredDraft) return;
    historyStacks[direction === "undo" ? "redo" : "undo"].push({ ...draft });
    Object.assign(draft, restoredDraft);
    await syncDraft();
  });
}

export function resetDraft() {
  return enqueueOperation(() => {
    pushUndoState();
    draft.source = originalSource;
    return syncDraft();
  });
}

export function clearSavedDraft() {
  sessionStorage.removeItem(storageKey);
}

// Keystrokes less than `TYPING_DEBOUNCE_MS` apart share one undo state and one request.
sourceEditor.addEventListener("input", () => {
  if (debounceTimer === 0) pushUndoState();
  const usesCrlf = originalSource.includes("\r\n");
  draft.source = usesCrlf ? sourceEditor.value.replaceAll("\n", "\r\n") : sourceEditor.value;
  main.ariaBusy = "true";
  handleSourceChange();
  clearTimeout(debounceTimer);
  debounceTimer = window.setTimeout(() => {
    debounceTimer = 0;
    refreshDraft();
  }, TYPING_DEBOUNCE_MS);
});

handleSourceChange();
