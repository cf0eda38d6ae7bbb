// Tests the types that openapi-typescript generates, through openapi-fetch, against the server at WEND_URL.

import assert from "node:assert/strict";
import { before, test } from "node:test";
import createClient from "openapi-fetch";
import type { components, paths } from "./generated/schema.ts";

type Schemas = components["schemas"];

const SOURCE = `
name: typescript
do: {receive: names, as: name}
output: \${input.greeting}, \${name}
`;

const client = createClient<paths>({
  baseUrl: process.env.WEND_URL,
  headers: { Authorization: `Bearer ${process.env.WEND_TOKEN}` },
});

/** Deploys the YAML `source`, which the default serializer would encode as a JSON string. */
function deploySource(name: string, source: string) {
  return client.PUT("/v1/workflows/{name}", {
    params: { path: { name } },
    headers: { "Content-Type": "application/octet-stream" },
    body: source,
    bodySerializer: (body) => body,
  });
}

before(async () => {
  const { data, error } = await deploySource("typescript", SOURCE);
  assert.equal(data?.name, "typescript", error?.detail);
});

test("instance completes after a message", async () => {
  const started = await client.POST("/v1/workflows/{name}/instances", {
    params: { path: { name: "typescript" } },
    body: { id: "typescript/1", input: { greeting: "Hello" } },
  });
  assert.equal(started.response.status, 201);
  assert.ok(started.data);
  const { id } = started.data;

  const sent = await client.POST("/v1/instances/{id}/queues/{queue}", {
    params: { path: { id, queue: "names" }, header: { "Idempotency-Key": "first" } },
    body: "world",
  });
  assert.equal(sent.error, undefined);

  const { data } = await client.GET("/v1/instances/{id}", { params: { path: { id }, query: { wait: "1m" } } });
  const expectedStatus: Schemas["Status"] = "completed";
  assert.deepEqual([data?.status, data?.output], [expectedStatus, "Hello, world"]);
});

test("kind discriminates the variants of a wait", async () => {
  const { data } = await client.POST("/v1/workflows/{name}/instances", {
    params: { path: { name: "typescript" }, query: { wait: "10ms" } },
    body: {},
  });
  const wait = data?.waiting[0];
  assert.ok(wait?.kind === "message");
  assert.equal(wait.queue, "names");
});

test("workflow deploys from JSON", async () => {
  const { data } = await client.PUT("/v1/workflows/{name}", {
    params: { path: { name: "typescript-json" } },
    body: { name: "typescript-json", do: { log: "hello" } },
  });
  assert.equal(data?.name, "typescript-json");
});

test("invalid workflow returns typed diagnostics", async () => {
  const { error } = await deploySource("invalid", "name: invalid\ndo: {dely: 1s}");
  assert.equal(error?.status, 400);
  const diagnostic = error.problems?.[0];
  assert.deepEqual([diagnostic?.line, diagnostic?.column, diagnostic?.severity], [2, 6, "error"]);
});

test("unknown instance returns a typed problem", async () => {
  const { error } = await client.POST("/v1/instances/{id}/retry", { params: { path: { id: "absent" } }, body: {} });
  const problem: Schemas["Problem"] | undefined = error;
  assert.equal(problem?.status, 404);
  assert.match(problem.detail, /absent/);
});

test("compiler and server both reject a field of the wrong type", async () => {
  const { error } = await client.POST("/v1/workflows/{name}/instances", {
    params: { path: { name: "typescript" } },
    // @ts-expect-error: `id` is a string.
    body: { id: 7 },
  });
  assert.equal(error?.status, 400);
});
