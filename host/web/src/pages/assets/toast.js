// Transient notifications.

import { getElement } from "./dom.js";

const TOAST_DURATION_MS = 6000;

let hideTimer = 0;

/** @param {string} message */
export function showToast(message) {
  getElement("toast", HTMLElement).textContent = message;
  clearTimeout(hideTimer);
  hideTimer = window.setTimeout(hideToast, TOAST_DURATION_MS);
}

export function hideToast() {
  getElement("toast", HTMLElement).replaceChildren();
}

/** @param {unknown} error */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}
