// The entry point of every page.

import { fitDiagram } from "./canvas.js";
import { isFormFieldEvent } from "./dom.js";
import "./forms.js";
import { pollPage } from "./polling.js";
import { updateTimestamps } from "./timestamps.js";

const TIMESTAMP_UPDATE_INTERVAL_MS = 500;

document.addEventListener("keydown", (event) => {
  const searchField = document.getElementById("search");
  if (event.key !== "/" || isFormFieldEvent(event) || !searchField) return;
  event.preventDefault();
  searchField.focus();
});

updateTimestamps();
setInterval(updateTimestamps, TIMESTAMP_UPDATE_INTERVAL_MS);
fitDiagram();
pollPage();
