import assert from "node:assert/strict";
import { test } from "node:test";
import { TOKEN, startHarness } from "./harness.js";

const { browser, page, loginUrl, baseURL, callApi, getButton, waitForStatus } = await startHarness();

await callApi(
  "PUT",
  "/workflows/order",
  `name: order
inputs:
  serial: {type: integer}
  size: {enum: [small, large], default: small}
do:
  - {receive: {queue: approvals, timeout: 1h}, as: approval}
output: {serial: "\${input.serial}", size: "\${input.size}", approval: "\${approval}"}
schedules:
  nightly: {cron: "30 2 * * *", zone: Europe/Berlin, input: {serial: 1}}
`,
);

test("instance list polls for new instances and filters by id prefix", async () => {
  await page.getByText("No instances yet").waitFor();
  await page.getByLabel("Id starts with").fill("ear");
  await callApi("POST", "/workflows/order/instances", '{"id": "early", "input": {"serial": 1}}');
  await page.getByRole("link", { name: "waiting 1" }).waitFor();
  assert.equal(await page.getByLabel("Id starts with").inputValue(), "ear");
  await page.getByLabel("Id starts with").fill("late");
  await getButton("Filter").click();
  await page.getByText("No instance matches").waitFor();
});

test("start and message forms preserve 64-bit integers and escape markup", async () => {
  await page.goto("/workflows/order");
  await page.getByLabel("serial").fill("many");
  await getButton("Start").click();
  await page.getByRole("alert").getByText("input `serial`").waitFor();
  await page.getByLabel("serial").fill("18446744073709551615");
  await page.getByLabel("size").selectOption("large");
  await getButton("Start").click();
  await waitForStatus("waiting");
  await page
    .locator("[data-countdown]")
    .getByText(/^5\d min \d+ s$/)
    .waitFor();

  await getButton("Send a message…").click();
  await page
    .getByRole("textbox", { name: "Message" })
    .fill('{"by": "<img src=x onerror=alert(1)>", "n": 9007199254740993}');
  await getButton("Send a message").click();
  await waitForStatus("completed");
  const output = await page.getByRole("region", { name: "Output" }).innerText();
  for (const expectedText of ["18446744073709551615", "9007199254740993", "large", "<img src=x"]) {
    assert.ok(output.includes(expectedText), output);
  }
  assert.equal(await page.locator("main img").count(), 0);
});

test("action buttons suspend, resume and cancel an instance", async () => {
  await callApi("POST", "/workflows/order/instances", '{"id": "a/b c?", "input": {"serial": 2}}');
  await page.goto("/");
  await page.getByRole("link", { name: "a/b c?" }).click();
  await getButton("Suspend").click();
  await waitForStatus("suspended");
  await getButton("Resume").click();
  await waitForStatus("waiting");
  await getButton("Cancel the instance…").click();
  await getButton("Cancel the instance").click();
  await waitForStatus("cancelled");
});

test("skipping a faulted step completes it with the entered result", async () => {
  await callApi("PUT", "/workflows/faulting", "{name: faulting, do: {flaky: {rate: 1}}}");
  await callApi("POST", "/workflows/faulting/instances", '{"id": "faulting"}');
  await page.goto("/instances/faulting");
  await getButton("Skip…").click();
  await page.getByLabel("Result").fill("manual result");
  await getButton("Skip").click();
  await waitForStatus("completed");
  assert.equal(await page.getByRole("region", { name: "Output" }).locator("pre").innerText(), '"manual result"');
});

test("schedule page lists upcoming runs, and runs and pauses the schedule", async () => {
  await page.goto("/schedules");
  await page.getByRole("link", { name: "nightly" }).click();
  await page
    .getByText(/02:30:00 CES?T/)
    .first()
    .waitFor();
  await getButton("Run now").click();
  await page.getByRole("cell", { name: "started" }).waitFor();
  await getButton("Pause").click();
  await page.getByText("None while the schedule is paused.").waitFor();
});

test("used login link is rejected, and the token form signs in and out", async () => {
  const otherPage = await browser.newPage({ baseURL });
  await otherPage.goto(loginUrl);
  await otherPage.getByText("The login link has already been used").waitFor();
  await otherPage.goto("/plugins/retry");
  await otherPage.getByLabel("Token").fill(TOKEN);
  await otherPage.getByRole("button", { name: "Sign in" }).click();
  await otherPage.getByRole("cell", { name: "attempts", exact: true }).waitFor();
  assert.equal(await otherPage.evaluate(() => document.cookie), "");
  await otherPage.getByRole("button", { name: "Sign out" }).click();
  await otherPage.waitForURL("/login");
  assert.equal((await otherPage.goto("/"))?.status(), 401);
});
