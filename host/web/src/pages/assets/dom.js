// DOM queries and event delegation.

/** @typedef {HTMLElement | SVGElement} UiElement */

/**
 * Returns the element with `id`. Throws if the element is missing or is not an instance of `elementType`.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} elementType
 * @returns {T}
 */
export function getElement(id, elementType) {
  const element = document.getElementById(id);
  if (!(element instanceof elementType)) throw new Error(`the page has no ${elementType.name} with the id "${id}"`);
  return element;
}

/** @param {string} selector */
export function queryAll(selector) {
  return /** @type {UiElement[]} */ ([...document.querySelectorAll(selector)]);
}

/**
 * Calls `listener` for events on or inside any element that matches `selector`, including elements added later.
 * @template {keyof DocumentEventMap} K
 * @param {K} eventType
 * @param {string} selector
 * @param {(element: UiElement, event: DocumentEventMap[K]) => unknown} listener
 */
export function addDelegatedListener(eventType, selector, listener) {
  document.addEventListener(eventType, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement || element instanceof SVGElement) listener(element, event);
  });
}

/** @param {Event} event */
export function isFormFieldEvent(event) {
  return event.target instanceof Element && event.target.matches("input, textarea, select");
}

/**
 * @param {unknown} node
 * @returns {node is HTMLInputElement | HTMLTextAreaElement}
 */
export function isTextField(node) {
  return node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement;
}
