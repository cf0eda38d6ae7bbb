// Polls the current page while its tab is visible, and patches the DOM with each new version.

import { getElement, queryAll } from "./dom.js";
import { patchChildren, patchInnerHtml } from "./patch.js";
import { updateTimestamps } from "./timestamps.js";

const POLL_INTERVAL_MS = 1000;
const REQUEST_TIMEOUT_MS = 30_000;

const main = getElement("main", HTMLElement);
let currentEtag = "";
let lastRefresh = Promise.resolve();

/** Refreshes the page after any refresh in progress, and displays a failure in the header. */
export function refreshPage() {
  lastRefresh = lastRefresh.then(async () => {
    const errorMessage = await fetchAndPatchPage().catch(() => "The server is unreachable. Retrying…");
    getElement("connection", HTMLElement).textContent = errorMessage;
  });
  return lastRefresh;
}

/** @returns {Promise<string>} An error message, or an empty string on success. */
async function fetchAndPatchPage() {
  const response = await fetch(location.href, {
    headers: { "If-None-Match": currentEtag },
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (response.status === 304) return "";
  if (response.status === 401) return "You are signed out. Reload the page to sign in.";
  const newMain = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
  if (!response.ok || !newMain) return `This page is out of date: the server returned status ${response.status}.`;
  currentEtag = response.headers.get("ETag") ?? "";
  patchChildren(main, newMain);
  main.toggleAttribute("data-poll", newMain.hasAttribute("data-poll"));
  updateTimestamps();
  loadFragments();
  return "";
}

/** Loads the content that is too slow to render with the page. */
function loadFragments() {
  for (const container of queryAll("[data-fragment-url]")) loadFragment(container);
}

/**
 * Removes `data-fragment-url` during the request, and restores it on a network error so that a later refresh retries.
 * @param {import("./dom.js").UiElement} container
 */
async function loadFragment(container) {
  const url = container.dataset.fragmentUrl ?? "";
  delete container.dataset.fragmentUrl;
  const response = await fetch(url).catch(() => undefined);
  if (!response) {
    container.dataset.fragmentUrl = url;
    return;
  }
  const body = await response.text();
  if (response.ok) patchInnerHtml(container, body);
  else container.textContent = body;
  updateTimestamps();
}

/** Polls until the page no longer has `data-poll`. */
export async function pollPage() {
  loadFragments();
  while (main.hasAttribute("data-poll")) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    if (!document.hidden) await refreshPage();
  }
}
