// Updates the DOM in place, which preserves focus, scroll positions and text selection.

import { isTextField } from "./dom.js";

/** Attributes that scripts or the browser set, and that server-rendered HTML therefore lacks. */
const CLIENT_ATTRIBUTES = new Set(["style", "open"]);

/**
 * Patches the children of `element` to match `html`, which must come from the server.
 * @param {Element} element
 * @param {string} html
 */
export function patchInnerHtml(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(element, template.content);
}

/**
 * Patches the children of `element` to match those of `template`. Children are matched by id, or else by position.
 * Elements with `data-preserve`, open dialogs and the unsubmitted value of the focused field are not changed.
 * @param {Element} element
 * @param {ParentNode} template
 */
export function patchChildren(element, template) {
  const newNodes = [...template.childNodes];
  const newIds = new Set(newNodes.map(getId));
  const childrenById = new Map([...element.children].map((child) => [getId(child), child]));
  for (const [id, child] of childrenById) {
    if (id && !newIds.has(id)) child.remove();
  }

  let cursor = element.firstChild;
  for (const newNode of newNodes) {
    const id = getId(newNode);
    const oldNode = id ? childrenById.get(id) : cursor;
    if (!oldNode || oldNode.nodeName !== newNode.nodeName || getId(oldNode) !== id) {
      element.insertBefore(newNode, cursor);
      continue;
    }
    patchNode(oldNode, newNode);
    if (oldNode === cursor) cursor = cursor.nextSibling;
    else element.insertBefore(oldNode, cursor);
  }
  while (cursor) {
    const nextSibling = cursor.nextSibling;
    cursor.remove();
    cursor = nextSibling;
  }
}

/**
 * Reads the `id` attribute, because a form's `id` property is shadowed by a field named "id".
 * @param {Node} node
 */
function getId(node) {
  return node instanceof Element ? (node.getAttribute("id") ?? "") : "";
}

/**
 * @param {Node} oldNode
 * @param {Node} newNode
 */
function patchNode(oldNode, newNode) {
  if (!(oldNode instanceof Element && newNode instanceof Element)) {
    if (oldNode.nodeValue !== newNode.nodeValue) oldNode.nodeValue = newNode.nodeValue;
    return;
  }
  if (oldNode.hasAttribute("data-preserve") && newNode.hasAttribute("data-preserve")) return;
  if (oldNode.matches("dialog[open]")) return;

  const isBeingEdited = oldNode === document.activeElement && isDirtyField(oldNode);
  patchAttributes(oldNode, newNode);
  patchChildren(oldNode, newNode);
  if (!isBeingEdited && isTextField(oldNode) && isDirtyField(oldNode)) oldNode.value = oldNode.defaultValue;
}

/** @param {Element} element */
function isDirtyField(element) {
  return isTextField(element) && element.value !== element.defaultValue;
}

/**
 * @param {Element} oldElement
 * @param {Element} newElement
 */
function patchAttributes(oldElement, newElement) {
  for (const name of oldElement.getAttributeNames()) {
    if (!newElement.hasAttribute(name) && !CLIENT_ATTRIBUTES.has(name)) oldElement.removeAttribute(name);
  }
  for (const { name, value } of newElement.attributes) {
    if (oldElement.getAttribute(name) !== value) oldElement.setAttribute(name, value);
  }
}
