// Starts a server and a signed-in browser, which the tests of one file share.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach } from "node:test";
import { chromium } from "playwright-core";

export const TOKEN = "a-token-for-tests";
const LOCATOR_TIMEOUT_MS = 60_000;
const targetDirectory = resolve(import.meta.dirname, "../..", process.env.CARGO_TARGET_DIR ?? "target");

/**
 * Starts `wend serve` in `workingDirectory`, and returns its process and its login URL.
 * @param {string} workingDirectory
 * @param {string[]} extraArguments
 */
async function startServer(workingDirectory, extraArguments) {
  const pluginDirectory = join(targetDirectory, "plugins");
  const serverArguments = ["serve", "--listen", "127.0.0.1:0", "--plugins", pluginDirectory, ...extraArguments];
  const server = spawn(join(targetDirectory, "debug/wend"), serverArguments, {
    cwd: workingDirectory,
    env: { ...process.env, WEND_TOKEN: TOKEN, XDG_CACHE_HOME: join(targetDirectory, "cache") },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const logLines = [];
  for await (const line of createInterface(server.stderr)) {
    const loginUrl = line.match(/http\S+\/login\/\S+/)?.[0];
    if (loginUrl) {
      server.stderr.resume();
      return { server, loginUrl };
    }
    logLines.push(line);
  }
  throw new Error(`the server exited before printing a login URL:\n${logLines.join("\n")}`);
}

/**
 * Fails the current test if `page` reports a script error or a content security policy violation.
 * @param {import("playwright-core").Page} page
 */
function failOnPageErrors(page) {
  /** @type {string[]} */
  const errorMessages = [];
  page.on("pageerror", (error) => errorMessages.push(error.message));
  page.on("console", (message) => {
    // Chromium logs every 4xx response, and some tests expect those.
    const isHttpError = message.text().startsWith("Failed to load");
    if (message.type() === "error" && !isHttpError) errorMessages.push(message.text());
  });
  afterEach(() => assert.deepEqual(errorMessages.splice(0), []));
}

/** @param {string[]} serverArguments Additional arguments for `wend serve`. */
export async function startHarness(...serverArguments) {
  const workingDirectory = mkdtempSync(join(tmpdir(), "wend-browser-"));
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const { server, loginUrl } = await startServer(workingDirectory, serverArguments);
  after(async () => {
    await browser.close();
    server.kill("SIGKILL");
    await once(server, "exit");
    rmSync(workingDirectory, { recursive: true });
  });

  const baseURL = new URL(loginUrl).origin;
  const context = await browser.newContext({ baseURL, viewport: { width: 1440, height: 900 } });
  context.setDefaultTimeout(LOCATOR_TIMEOUT_MS);
  const page = await context.newPage();
  failOnPageErrors(page);
  await page.goto(loginUrl);

  /**
   * Sends a request to `/v1` followed by `path`, and asserts that the status is 2xx.
   * @param {string} method
   * @param {string} path
   * @param {string} [body]
   */
  async function callApi(method, path, body) {
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const response = await fetch(`${baseURL}/v1${path}`, { method, body, headers });
    assert.ok(response.ok, await response.text());
  }

  /** @param {string} name */
  function getButton(name) {
    return page.getByRole("button", { name, exact: true });
  }

  /** @param {string} status The instance status that the page's heading must show. */
  function waitForStatus(status) {
    return page.locator(`h1 [data-state=${status}]`).waitFor();
  }

  return { browser, page, loginUrl, baseURL, callApi, getButton, waitForStatus };
}
