// Drag and drop of activities and steps, by pointer drag, by two clicks, or by keyboard.

import { findCard } from "./canvas.js";
import { addDelegatedListener, getElement, queryAll } from "./dom.js";
import { applyEdit, draft } from "./draft.js";
import { hideToast, showToast } from "./toast.js";

/** @typedef {import("./dom.js").UiElement} UiElement */

/** A pointer that moves less than this while pressed produces a click, not a drag. */
const DRAG_THRESHOLD_PX = 6;
/** A drag within this distance of the viewport's edge scrolls the diagram. */
const AUTO_SCROLL_MARGIN_PX = 36;
const AUTO_SCROLL_STEP_PX = 10;
const AUTO_SCROLL_INTERVAL_MS = 16;

const viewport = getElement("diagram", HTMLElement);

/** @type {UiElement | undefined} The palette button or the card that is being dragged. */
let dragSource;

/** @param {string | undefined} attribute A space-separated list. */
function splitTokens(attribute) {
  return attribute?.split(" ").filter(Boolean) ?? [];
}

/**
 * Sets `dragSource`, and adds the class `accepting` to the drop targets that accept `source`.
 * @param {UiElement} source
 */
function setDragSource(source) {
  dragSource = source;
  const violations = splitTokens(source.dataset.violations);
  for (const dropTarget of queryAll(".drop-target")) {
    const isInsideSource = `${dropTarget.dataset.slot}/`.startsWith(`${source.dataset.step}/`);
    const isViolated = splitTokens(dropTarget.dataset.constraints).some((name) => violations.includes(name));
    dropTarget.classList.toggle("accepting", !isInsideSource && !isViolated);
  }
  viewport.classList.add("dragging");
}

function clearDragSource() {
  if (dragSource) hideToast();
  dragSource = undefined;
  viewport.classList.remove("dragging");
  for (const dropTarget of queryAll(".drop-target")) dropTarget.classList.remove("accepting", "hovered");
}

/**
 * Sends the edit even if `dropTarget` does not accept the source, because the server's error states the reason.
 * @param {UiElement} dropTarget
 */
async function completeDrop(dropTarget) {
  if (!dragSource) return;
  const { activity, step } = dragSource.dataset;
  const position = { slot: dropTarget.dataset.slot, index: Number(dropTarget.dataset.index) };
  clearDragSource();
  await applyEdit(activity ? { kind: "add", activity, ...position } : { kind: "move", step, ...position });
  findCard(draft.selectedPath)?.focus();
}

/** Returns an empty slot inside the selected step, or else the position after that step, or else the last position. */
function findDefaultDropTarget() {
  const dropTargets = queryAll(".drop-target.accepting");
  const { selectedPath } = draft;
  const separatorIndex = selectedPath.lastIndexOf("/");
  const selectedSlot = selectedPath.slice(0, separatorIndex);
  const nextIndex = String(Number(selectedPath.slice(separatorIndex + 1)) + 1);
  const insideSelection = dropTargets.find(
    (dropTarget) => dropTarget.matches(".empty") && dropTarget.dataset.slot?.startsWith(`${selectedPath}/`),
  );
  const afterSelection = dropTargets.find(
    ({ dataset }) => dataset.slot === selectedSlot && dataset.index === nextIndex,
  );
  return insideSelection ?? afterSelection ?? dropTargets.at(-1);
}

/**
 * Starts a drag that a click or the Enter key completes.
 * @param {UiElement | undefined} source
 */
export function startDrag(source) {
  if (!source) return;
  setDragSource(source);
  findDefaultDropTarget()?.focus();
  showToast("Select a drop target: click it, or use the arrow keys and Enter. Escape cancels.");
}

/** @param {PointerEvent} event */
function findDropTargetAt({ clientX, clientY }) {
  const element = document.elementFromPoint(clientX, clientY);
  return /** @type {UiElement | null | undefined} */ (element?.closest(".drop-target"));
}

/**
 * Creates the element that follows the pointer: the title of a card, or a copy of a palette button's content.
 * @param {UiElement} source
 */
function createDragPreview(source) {
  const preview = document.createElement("div");
  preview.className = "drag-preview";
  const cardTitle = source.querySelector(".card-title")?.textContent;
  if (cardTitle) preview.append(cardTitle);
  else preview.append(...source.cloneNode(true).childNodes);
  document.body.append(preview);
  return preview;
}

/**
 * Returns the scroll distance on one axis for a pointer at `position` in a viewport from `start` to `end`.
 * @param {number} position
 * @param {number} start
 * @param {number} end
 */
function getAutoScrollStep(position, start, end) {
  if (position > end - AUTO_SCROLL_MARGIN_PX) return AUTO_SCROLL_STEP_PX;
  if (position < start + AUTO_SCROLL_MARGIN_PX) return -AUTO_SCROLL_STEP_PX;
  return 0;
}

/** @param {PointerEvent} event */
function autoScrollViewport({ clientX, clientY }) {
  const { left, right, top, bottom } = viewport.getBoundingClientRect();
  if (clientX < left || clientX > right) return;
  viewport.scrollBy(getAutoScrollStep(clientX, left, right), getAutoScrollStep(clientY, top, bottom));
}

/** Suppresses the click event that the browser dispatches after the `pointerup` of a drag. */
function suppressNextClick() {
  addEventListener("click", (event) => event.stopPropagation(), { capture: true, signal: AbortSignal.timeout(0) });
}

/**
 * Tracks the pointer from `downEvent` until its release. The drag starts once it has moved by `DRAG_THRESHOLD_PX`.
 * @param {UiElement} source
 * @param {PointerEvent} downEvent
 */
function trackPointerDrag(source, downEvent) {
  if (downEvent.button !== 0) return;
  const listenerController = new AbortController();
  /** @type {HTMLElement | undefined} Undefined until the drag starts. */
  let preview;
  let lastEvent = downEvent;
  const autoScrollTimer = setInterval(() => {
    if (preview) autoScrollViewport(lastEvent);
  }, AUTO_SCROLL_INTERVAL_MS);

  function stopTracking() {
    listenerController.abort();
    clearInterval(autoScrollTimer);
    preview?.remove();
  }

  /** @param {PointerEvent} event */
  function handlePointerMove(event) {
    lastEvent = event;
    if (!preview) {
      const distance = Math.hypot(event.clientX - downEvent.clientX, event.clientY - downEvent.clientY);
      if (distance < DRAG_THRESHOLD_PX) return;
      setDragSource(source);
      preview = createDragPreview(source);
    }
    preview.style.left = `${event.clientX}px`;
    preview.style.top = `${event.clientY}px`;
    for (const dropTarget of queryAll(".drop-target.hovered")) dropTarget.classList.remove("hovered");
    findDropTargetAt(event)?.classList.add("hovered");
  }

  function handlePointerCancel() {
    stopTracking();
    clearDragSource();
  }

  /** @param {PointerEvent} event */
  function handlePointerUp(event) {
    stopTracking();
    if (!preview) return;
    suppressNextClick();
    const dropTarget = findDropTargetAt(event);
    if (dropTarget) completeDrop(dropTarget);
    else clearDragSource();
  }

  const options = { signal: listenerController.signal };
  addEventListener("pointermove", handlePointerMove, options);
  addEventListener("pointercancel", handlePointerCancel, options);
  addEventListener("pointerup", handlePointerUp, options);
}

addDelegatedListener("pointerdown", "[data-activity], .card", trackPointerDrag);
addDelegatedListener("click", "[data-activity]", startDrag);
addDelegatedListener("click", "[data-move-step]", ({ dataset }) => startDrag(findCard(dataset.moveStep ?? "")));

addDelegatedListener("click", ".drop-target", (dropTarget) => {
  if (dragSource) completeDrop(dropTarget);
  else getElement("search", HTMLElement).focus();
});

addDelegatedListener("click", "main", (_, { target }) => {
  const dragControls = ".drop-target, [data-activity], [data-move-step], [data-zoom]";
  if (target instanceof Element && !target.closest(dragControls)) clearDragSource();
});

addDelegatedListener("keydown", ".drop-target", (dropTarget, event) => {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  completeDrop(dropTarget);
});

addDelegatedListener("keydown", "body", (_, { key }) => {
  if (key !== "Escape") return;
  dragSource?.focus();
  clearDragSource();
});
