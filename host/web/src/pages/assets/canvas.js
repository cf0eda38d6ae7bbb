// Zooming, scrolling and card selection in a diagram.

import { addDelegatedListener, queryAll } from "./dom.js";

const MIN_ZOOM = 0.1;
const MAX_ZOOM = 2;
/** The smallest zoom at which card text is legible. */
const MIN_INITIAL_ZOOM = 0.7;
const ZOOM_FACTOR = 1.25;
const ACTIVE_CARD_SELECTOR = ".card:is([data-state=running], [data-state=waiting], [data-state=faulted])";

let zoom = 1;

/** @param {(fitZoom: number) => number} computeZoom Receives the zoom at which the diagram fills the viewport's width. */
function setZoom(computeZoom) {
  const viewport = document.getElementById("diagram");
  const diagramWidth = Number(viewport?.firstElementChild?.getAttribute("width"));
  if (!viewport || !diagramWidth) return;
  const fitZoom = (viewport.clientWidth - 2) / diagramWidth;
  zoom = Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, computeZoom(fitZoom)));
  viewport.style.setProperty("--zoom", String(zoom));
  viewport.scrollLeft = (viewport.scrollWidth - viewport.clientWidth) / 2;
}

/** @param {string} label The path or id of a step. */
export function findCard(label) {
  return queryAll(".card").find(({ dataset }) => dataset.step === label || dataset.id === label);
}

/** @param {Element | undefined} card `undefined` clears the selection. */
export function selectCard(card) {
  for (const selectedCard of queryAll(".card.selected")) selectedCard.classList.remove("selected");
  card?.classList.add("selected");
}

/** Zooms out to fit the viewport, down to `MIN_INITIAL_ZOOM`, and scrolls the last active card into view. */
export function fitDiagram() {
  setZoom((fitZoom) => Math.min(1, Math.max(MIN_INITIAL_ZOOM, fitZoom)));
  const viewport = document.getElementById("diagram");
  const activeCard = queryAll(ACTIVE_CARD_SELECTOR).at(-1);
  if (!viewport || !activeCard) return;
  const viewportBounds = viewport.getBoundingClientRect();
  const cardBounds = activeCard.getBoundingClientRect();
  if (cardBounds.bottom > viewportBounds.bottom) {
    viewport.scrollTop += cardBounds.top - viewportBounds.top - viewportBounds.height / 2;
  }
  if (cardBounds.right > viewportBounds.right || cardBounds.left < viewportBounds.left) {
    viewport.scrollLeft += cardBounds.left - viewportBounds.left - viewportBounds.width / 3;
  }
}

addDelegatedListener("click", "[data-zoom=fit]", () => setZoom((fitZoom) => Math.min(1, fitZoom)));
addDelegatedListener("click", "[data-zoom=in]", () => setZoom(() => zoom * ZOOM_FACTOR));
addDelegatedListener("click", "[data-zoom=out]", () => setZoom(() => zoom / ZOOM_FACTOR));

addDelegatedListener("click", "[data-reveal-step]", ({ dataset }) => {
  const card = findCard(dataset.revealStep ?? "");
  selectCard(card);
  card?.scrollIntoView({ block: "center", inline: "center" });
});
