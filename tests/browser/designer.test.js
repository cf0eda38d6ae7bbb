import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { startHarness } from "./harness.js";

const mockService = { isAvailable: false, requestCount: 0 };
const mockServer = createServer((_, response) => {
  mockService.requestCount += 1;
  response.writeHead(mockService.isAvailable ? 200 : 503, { "Content-Type": "text/plain" });
  response.end(mockService.isAvailable ? "up" : "down");
});
await once(mockServer.listen(0, "127.0.0.1").unref(), "listening");
const mockAddress = `127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (mockServer.address()).port}`;
const { page, callApi, getButton, waitForStatus } = await startHarness("--allow-http", mockAddress);

/** Waits until the designer has no pending operation. */
function waitUntilIdle() {
  return page.locator("main[aria-busy=false]").waitFor();
}

async function readSource() {
  await waitUntilIdle();
  return page.getByLabel("YAML").inputValue();
}

/** @param {string} stepPath */
function getCard(stepPath) {
  return page.locator(`.card[data-step="${stepPath}"]`);
}

/** @param {string} activityName */
function getPaletteButton(activityName) {
  return page.locator(`[data-activity="${activityName}"]`);
}

/** @param {string} [source] */
async function openDesigner(source) {
  await page.evaluate(() => sessionStorage.clear());
  await page.goto("/design");
  await waitUntilIdle();
  if (source) await page.getByLabel("YAML").fill(source);
  await waitUntilIdle();
}

/**
 * @param {import("playwright-core").Locator} source
 * @param {string} slot
 * @param {number} index
 */
async function dragToSlot(source, slot, index) {
  await source.hover();
  await page.mouse.down();
  await page.mouse.move(600, 400);
  await page.locator(`.drop-target[data-slot="${slot}"][data-index="${index}"]`).hover();
  await page.mouse.up();
  await waitUntilIdle();
}

/**
 * @param {string} path
 * @param {string} text
 */
async function setProperty(path, text) {
  const field = page.locator(`#inspector .field [name="${path}"]`);
  await field.fill(text);
  await field.press("Tab");
  await waitUntilIdle();
}

test("designed retry workflow deploys, faults and completes after a manual retry", async () => {
  await openDesigner();
  await page.getByText("Drop an activity here").waitFor();
  await setProperty("name", "retrying");
  await dragToSlot(getPaletteButton("retry"), "do", 0);
  await setProperty("do/0/retry/attempts", "2");
  await page.locator('[data-for="field:do/0/retry/delay"][data-preset="1s"]').click();
  await waitUntilIdle();

  await dragToSlot(getPaletteButton("http"), "do/0/retry/do", 0);
  assert.equal(await getCard("do/0/retry/do/0").getAttribute("data-state"), "error");
  assert.ok(await getButton("Deploy").isDisabled());
  await setProperty("do/0/retry/do/0/http/url", `http://${mockAddress}/`);
  await setProperty("do/0/retry/do/0/as", "response");
  await getButton("Workflow").click();
  await setProperty("output", "${response.body}");
  assert.equal(
    await readSource(),
    `name: retrying
do:
  - retry:
      attempts: 2
      delay: 1s
      do:
        - http: http://${mockAddress}/
          as: response
output: \${response.body}
`,
  );
  assert.equal(
    await page.locator(".frame.loop").evaluate((frame) => getComputedStyle(frame).strokeDasharray),
    "6px, 4px",
  );

  await getButton("Deploy").click();
  await page.getByLabel("Instance id").fill("first");
  await getButton("Start").click();
  await waitForStatus("faulted");
  assert.match(await page.getByRole("region", { name: "Fault" }).innerText(), /http\.503/);
  assert.equal(await getCard("do/0").locator(".status-note").textContent(), "attempt 2");
  assert.equal(await getCard("do/0/retry/do/0").getAttribute("data-state"), "faulted");

  mockService.isAvailable = true;
  await getButton("Retry").click();
  await waitForStatus("completed");
  assert.equal(await page.getByRole("region", { name: "Output" }).locator("pre").innerText(), '"up"');
  assert.equal(await getCard("do/0/retry/do/0").getAttribute("data-state"), "completed");
  assert.equal(mockService.requestCount, 3);

  await page.goto("/plugins/http");
  await page.getByRole("region", { name: "Access" }).getByText(mockAddress).waitFor();
});

test("keyboard shortcuts add, move and delete steps, and undo the edits", async () => {
  const originalSource = "name: keys\ndo:\n  # First.\n  - log: one\n  - log: two # Second.\n";
  await openDesigner(originalSource);
  await getCard("do/0").focus();
  for (const key of ["m", "Enter"]) await page.keyboard.press(key);
  const movedSource = "name: keys\ndo:\n  - log: two # Second.\n  # First.\n  - log: one\n";
  assert.equal(await readSource(), movedSource);

  await page.keyboard.press("/");
  await page.keyboard.type("delay");
  for (const key of ["Enter", "ArrowUp", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await waitUntilIdle();
  await page.keyboard.press("Enter");
  await page.locator("#inspector input:focus").waitFor();
  await page.keyboard.type("5s\n");
  assert.equal(await readSource(), movedSource.replace("do:\n", "do:\n  - delay: 5s\n"));

  await getCard("do/0").press("Delete");
  assert.equal(await readSource(), movedSource);
  for (let undoCount = 0; undoCount < 4; undoCount++) await page.keyboard.press("Control+z");
  assert.equal(await readSource(), originalSource);
  await page.keyboard.press("Control+Shift+z");
  assert.equal(await readSource(), movedSource);
});

test("invalid drop is rejected with its reason", async () => {
  const source = "name: invalid-drops\ndo:\n  - race:\n      - wait: []\n";
  await openDesigner(source);
  await dragToSlot(getPaletteButton("log"), "do/0/race/branches/0/wait", 0);
  assert.match(await page.locator("#toast").innerText(), /must start with a step that waits/);
  await dragToSlot(getCard("do/0"), "do/0/race/branches/0/wait", 0);
  assert.match(await page.locator("#toast").innerText(), /cannot be moved inside itself/);
  assert.equal(await readSource(), source);
});

test("invalid YAML keeps the previous diagram, and the draft survives a reload", async () => {
  await openDesigner("name: draft\ndo: [{log: hello}]\n");
  await page.getByLabel("YAML").fill("name: draft\ndo: [{log: hello}\n");
  await page.locator("#problems").getByText("invalid YAML").waitFor();
  assert.equal(await getCard("do/0").count(), 1);
  assert.ok(await getButton("Deploy").isDisabled());
  await page.reload();
  assert.equal(await readSource(), "name: draft\ndo: [{log: hello}\n");
});

test("editing and deploying a CRLF source preserves its line endings", async () => {
  await callApi("PUT", "/workflows/windows", "name: windows\r\ndo:\r\n  - log: one\r\n");
  await page.goto("/design?workflow=windows");
  await getCard("do/0").click();
  await setProperty("do/0/log/message", "two");
  await page.getByLabel("YAML").fill(`${await readSource()}# Typed.\n`);
  await waitUntilIdle();
  await getButton("Deploy a new version").click();
  await page.waitForURL("/workflows/windows");
  await page.goto("/design?workflow=windows");
  const deployedSource = JSON.parse((await page.getByLabel("YAML").getAttribute("data-source")) ?? "");
  assert.equal(deployedSource, "name: windows\r\ndo:\r\n  - log: two\r\n# Typed.\r\n");
});
