// Calls every route with input made from the OpenAPI document: mostly what fits its schema, and awkward values.
import fc from "fast-check";
import { expect, test } from "vitest";
import { operationsOf, readReply, send, startPopulated } from "../http/populated.ts";
import { routeRules } from "../http/route-rules.ts";

/** For a long search by hand: FUZZ_RUNS=300 FUZZ_SEED=2. */
const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 20) };

/** A fixed list, since a random text could be a shell command. */
const text = fc.constantFrom(
  ...[
    "main",
    "hers",
    "ana",
    "tea",
    "/status",
    "0 9 1 1 *",
    "in 99999999999 days",
    "telegram:1005",
    "memory/a.md",
    "memory/a.md/b.md",
  ],
  ...["", " ", "\0", "a\r\nb", "\ud800", "💥", "..", "../x", "a/b", "%", '"', "'", "\\", "*", "-1", "1e99", "[hidden]"],
  ...[
    "__proto__",
    "constructor",
    "toString",
    "\u0024{NONE}",
    "a".repeat(300),
    "a".repeat(5000),
    `memory/${"a".repeat(300)}.md`,
  ],
);
const number = fc.constantFrom(0, 1, 2, -1, 0.5, 1e-9, 2 ** 31, 2 ** 53 - 1, 1e300);
const junk = fc.oneof(text, number, fc.constantFrom(null, true, [], {}, [[]], [null], { a: 1 }));
const FORMATS = {
  date: ["2030-02-28", "0000-01-01"],
  "date-time": ["2030-01-01T00:00:00Z", "0000-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"],
};
/** What would lead the gateway to another host, folder or process is fixed, or left out. */
const FIXED = { channel: "telegram", pid: process.pid, host: undefined, precheck: undefined, workspace: undefined };

function fitting(schema) {
  const { type, properties, required = [], additionalProperties, items, anyOf, format } = schema;
  if ("const" in schema) return fc.constant(schema.const);
  if (schema.enum ?? FORMATS[format]) return fc.constantFrom(...(schema.enum ?? FORMATS[format]));
  if (anyOf) return fc.oneof(...anyOf.map(fitting));
  if (properties) {
    const fields = Object.entries(properties).map(([key, field]) => {
      if (key in FIXED) return [key, fc.constant(FIXED[key])];
      const absent = { arbitrary: fc.constant(undefined), weight: required.includes(key) ? 0 : 2 };
      return [key, fc.oneof(absent, mostlyFitting(field))];
    });
    return fc.record(Object.fromEntries(fields));
  }
  if (type === "object") return fc.dictionary(text, fitting(additionalProperties || {}), { maxKeys: 2 });
  if (type === "array") return fc.array(mostlyFitting(items), { maxLength: 2 });
  return { string: text, number, integer: number, boolean: fc.boolean() }[type] ?? junk;
}

const mostlyFitting = (schema) => fc.oneof({ arbitrary: fitting(schema), weight: 12 }, junk);
const encoded = (value) => encodeURIComponent(String(value).toWellFormed());

function requestsFor(template, { parameters, requestBody }, known = {}) {
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  const query = fitting({
    properties: Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema])),
    required: inQuery.filter(({ required }) => required).map(({ name }) => name),
  });
  const real = fc.constant(template.replace(/\{\w+\}(\/\{\w+\})?/, known.id ?? "none"));
  const madeUp = fc.oneof(text.map(encoded), fc.constant("%E0%A4%A")).map((id) => template.replace(/\{\w+\}/g, id));
  const body = requestBody ? mostlyFitting(requestBody.content["application/json"].schema) : junk;
  // Half begin as the call that is known to work, so that they get past the required fields.
  const nearKnown = body.chain((given) => {
    const changed = Object.entries(Object(given)).filter(([, value]) => value !== undefined);
    return fc.subarray(changed).map((some) => ({ ...known.body, ...Object.fromEntries(some) }));
  });
  return fc.record({ path: fc.oneof(real, real, madeUp), query, body: fc.oneof(body, nearKnown) });
}

test("no input makes a route fail inside the gateway", async () => {
  const { gateway, tokens, ana, hers, document } = await startPopulated();
  const operations = operationsOf(document);
  const statuses = [];
  for (const [name, [, known]] of Object.entries(routeRules(hers))) {
    const [method, template] = name.split(" ");
    const requests = fc.sample(requestsFor(template, operations[name], known), RUNS);
    for (const [index, { path, query, body }] of requests.entries()) {
      const given = Object.entries(query).filter(([, value]) => value !== undefined);
      const url = `${path}?${given.map(([key, value]) => `${key}=${encoded(value)}`).join("&")}`;
      const token = index % 2 && operations[name]["x-access"] !== "owner" ? ana.token : tokens.owner;
      const response = await send(gateway, token, method, url, method === "GET" ? undefined : body);
      await readReply(response);
      statuses.push(response.status);
      const label = `${method} ${url} ${JSON.stringify(body)}`.replace(/a{100,}/g, "a…");
      expect.soft(response.status, label).not.toBe(500);
    }
  }
  expect(statuses.filter((status) => status < 300).length).toBeGreaterThan(statuses.length / 3);
  expect((await gateway.request("GET", "/health")).body.problems).toBeDefined();
}, 0);
