// Asynchronous form submission, dialogs and preset buttons.

import { addDelegatedListener, isTextField } from "./dom.js";
import { refreshPage } from "./polling.js";
import { getErrorMessage, showToast } from "./toast.js";

/**
 * Posts `body` as a form or as JSON, and returns the parsed JSON response. A thrown error's message is user-visible.
 * @param {string} url
 * @param {URLSearchParams | object} body
 */
export async function postRequest(url, body) {
  const content =
    body instanceof URLSearchParams
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(url, { method: "POST", ...content }).catch(() => {
    throw new Error(`The request to ${url} failed: the server is unreachable.`);
  });
  if (response.status === 413) throw new Error(`The request to ${url} exceeds the server's size limit.`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

addDelegatedListener("submit", "form[data-async-submit]", async (form, event) => {
  event.preventDefault();
  if (!(form instanceof HTMLFormElement) || form.ariaBusy) return;
  const errorElement = form.querySelector(".error");
  const fields = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  form.ariaBusy = "true";
  try {
    const result = await postRequest(form.action, fields);
    errorElement?.replaceChildren();
    form.closest("dialog")?.close();
    if (result.location) location.assign(result.location);
    else await refreshPage();
  } catch (error) {
    if (errorElement) errorElement.textContent = getErrorMessage(error);
    else showToast(getErrorMessage(error));
  }
  form.ariaBusy = null;
});

addDelegatedListener("click", "[data-open-dialog]", (button) => {
  button.parentElement?.querySelector("dialog")?.showModal();
});
addDelegatedListener("click", "[data-close-dialog]", (button) => button.closest("dialog")?.close());
addDelegatedListener("change", "[data-submit-on-change]", (field) => field.closest("form")?.requestSubmit());

addDelegatedListener("click", "[data-preset]", (button) => {
  const field = document.getElementById(button.dataset.for ?? "");
  if (!isTextField(field)) return;
  field.value = button.dataset.preset ?? "";
  field.dispatchEvent(new Event("change", { bubbles: true }));
});

addDelegatedListener("change", ".field", (container, { target }) => {
  for (const presetButton of container.querySelectorAll("[data-preset]")) {
    presetButton.ariaPressed = String(target instanceof HTMLInputElement && target.value === presetButton.textContent);
  }
});
