import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { Pairing, pairingSchema } from "../src/access/pairing.ts";
import { locateHome } from "../src/config/home.ts";
import { configJsonSchema } from "../src/config/json-schema.ts";
import { LiveConfig } from "../src/config/live-config.ts";
import { referenceTables } from "../src/config/reference.ts";
import { Store } from "../src/store/store.ts";

function homeWith(config, env = "") {
  const home = locateHome({ TRUNKLINE_HOME: mkdtempSync(join(tmpdir(), "config-")) });
  onTestFinished(() => rmSync(home.folder, { recursive: true }));
  writeFileSync(home.config, config);
  writeFileSync(home.env, env);
  return home;
}
const read = (path) => readFileSync(path, "utf8");
const WITH_KEY = '{ "providers": { "p": { "api": "OpenAI", "apiKey": "${P_KEY}" } } }';

test.each([
  ['"AGENTS": {}', 'AGENTS: unknown key. Did you mean "agents"?'],
  ['"agents": { "a": { "mode": "wild" } }', /agents.a.mode: .*"restricted"/],
  ['"agents": { "a": { "runtime": "cluade" } }', 'Did you mean "claude"?'],
  ['"agents": { "a": {}, "b": { "enabled": false } }, "defaultAgent": "b"', "switched off"],
  ['"agents": { "a": { "workspace": "." } }', "agents.a.workspace: the gateway keeps its own files there"],
  ['"agents": { "a": { "workspace": "link" } }', "own files"],
  ['"agents": { "a": { "workspace": "scratch/a" } }', "own files"],
  ['"node": { "bind": 18800 }', "node.bind: write it as host:port"],
  ['"node": { "bind": ["a:1", "b"] }', "host:port"],
  ['"node": { "publicUrl": "localhost:8080" }', "starting with http"],
  ['"node": { "id": "${NOT_SET}" }', "Add NOT_SET=… to .env"],
  ['"channels": { "telegram": { "accounts": { "a": {} } } }', "a.token: it is missing"],
  ['"node": { "id": "${constructor}" }', "constructor is not set"],
  ['"channels": { "webex": { "token": "t", "agent": "mian" } }', 'channels.webex.agent: there is no agent "mian"'],
  ['"agents": { "a": { "fallback": ["pi", "x"] } }', "agents.a.fallback.1: there is no runtime"],
  ['"node": {}, "node": {}', "appears twice"],
  ['"node": {} "users": {}', "comma expected"],
  [`"node": ${"[".repeat(50)}`, "nested"],
])("the error for %s gives the line and the fix", (line, fix) => {
  const home = homeWith(`{\r\n// comment\r\n${line}\r\n}`);
  symlinkSync(home.folder, join(home.folder, "link"));
  expect(() => new LiveConfig(home)).toThrow("trunkline.jsonc, line 3: ");
  expect(() => new LiveConfig(home)).toThrow(fix);
});

test.each([
  "\uFEFFP_KEY=value\r\n",
  'export  P_KEY="value"',
  "\tP_KEY = 'value' # note",
  "A=1\n   \nP_KEY=value\t\n",
  "A=1\n  # note\nP_KEY=value",
  "a stray line\nP_KEY=value",
])("the .env %j reads like a clean one", (env) => {
  expect(new LiveConfig(homeWith(`\uFEFF${WITH_KEY}`, env)).current.providers.p).toMatchObject({
    api: "openai",
    apiKey: "value",
  });
});

test("a # inside a value is kept, and a file in another encoding is named", () => {
  expect(new LiveConfig(homeWith(WITH_KEY, "P_KEY=a#b # note")).current.providers.p.apiKey).toBe("a#b");
  const utf16 = Buffer.from("\uFEFFP_KEY=value", "utf16le");
  expect(() => new LiveConfig(homeWith(WITH_KEY, utf16))).toThrow(".env is not UTF-8 text");
});

test("a bad or half-written save keeps the last good config, and .env is followed too", () => {
  const home = homeWith(WITH_KEY, "P_KEY=one");
  const config = new LiveConfig(home);
  for (const text of ["", '{ "providers": ']) {
    writeFileSync(home.config, text);
    config.refresh();
    expect(config.current.providers.p.apiKey).toBe("one");
  }
  expect(config.problem).toContain("line 1");
  writeFileSync(home.config, WITH_KEY);
  writeFileSync(home.env, "P_KEY=two");
  config.refresh();
  expect([config.current.providers.p.apiKey, config.problem]).toEqual(["two", undefined]);
});

test.each(["\n", "\r\n"])("an edit changes only its own value, with %j line ends", (newline) => {
  const original = `{
  // Keys stay in .env.
  "providers": { "p": { "apiKey": "\${P_KEY}" } },
  "agents": {
    "a": {  "mode": "ask"  }, // first
    // about b
    "b": {} // last
  }
}`;
  const withNewlines = (text) => text.replaceAll("\n", newline);
  const home = homeWith(withNewlines(original), "P_KEY=very-secret-value");
  const config = new LiveConfig(home);
  const edit = (path, value) => {
    config.edit([{ path, value }]);
    return read(home.config);
  };
  expect(edit(["agents", "a", "mode"], "yolo")).toBe(withNewlines(original.replace("ask", "yolo")));
  expect(config.current.agents.get("a").mode).toBe("yolo");
  expect(edit(["agents", "a", "mode"], "ask")).toBe(withNewlines(original));
  expect(edit(["agents", "c"], {})).toBe(withNewlines(original.replace("{} // last", '{}, // last\n    "c": {}')));
  expect(edit(["agents", "c"], undefined)).toBe(withNewlines(original));
  expect(edit(["users", "nobody"], undefined)).toBe(withNewlines(original));
  expect(() => edit(["agents", "a", "mode"], "wild")).toThrow("agents.a.mode");
  expect(read(home.config)).toBe(withNewlines(original));
  expect(edit(["agents", "b"], undefined)).toMatch(/first.*about b/s);
  for (const id of ["telegram:1", "telegram:2"]) edit(["users", "u", "ids", -1], id);
  edit(["users", "u", "ids", 0], undefined);
  expect(config.current.users.get("u").ids).toEqual(["telegram:2"]);
  expect(readdirSync(home.folder).filter((name) => read(join(home.folder, name)).includes("very-secret"))).toEqual([
    ".env",
  ]);
});

test("hiding secrets garbles neither JSON nor ordinary words", () => {
  const env = "A_KEY=password\nB_KEY=ollama-local\nMAX_TOKENS=10000000\nC_KEY=12345678\nD_KEY='a\\b\"c-secret'";
  const headers = { Authorization: "Bearer abcdefgh1" };
  const agents = { a: { mcpServers: { m: { url: "https://u:p%40ssword9@example.com", headers } } } };
  const { redactor } = new LiveConfig(homeWith(JSON.stringify({ agents }), env));
  const ordinary = "My password for ollama-local has 10000000 letters";
  expect(redactor.hide(`${ordinary} abcdefgh1 p@ssword9`)).toBe(`${ordinary} [hidden] [hidden]`);
  const json = `${JSON.stringify({ time: 1123456789, text: '12345678 a\\b"c-secret' })}\n`;
  expect(redactor.hideInJson(json)).toBe('{"time":1123456789,"text":"[hidden] [hidden]"}\n');
});

test("a stranger who pairs under a removed user's name does not become that user", () => {
  const config = new LiveConfig(homeWith('{ "users": { "ana": {} } }'));
  const store = new Store(":memory:");
  store.migrate([pairingSchema]);
  const pairing = new Pairing(store, config);
  config.edit([{ path: ["users", "ana"], value: undefined }]);
  const { code } = pairing.request({ identity: "telegram:9", displayName: "Ana", address: "telegram:9" });
  expect(pairing.approve(code).user).toBe("ana2");
});

test("the reference page and the JSON Schema are current (if not, run `npm run docs`)", () => {
  const schema = configJsonSchema();
  expect(JSON.parse(read("docs/trunkline.schema.json"))).toEqual(schema);
  const unpadded = (markdown) => markdown.replace(/ +/g, " ").replace(/ ?-{3,} ?/g, "---");
  expect(unpadded(read("docs/configuration.md").split("-->\n\n")[1])).toBe(unpadded(referenceTables(schema)));
});

test("the reference covers lists, unions, maps and recursive values", () => {
  const peer = z.object({ url: z.url().describe("a | b"), extra: z.json().optional() });
  const job = z.union([z.object({ at: z.string() }), z.object({ every: z.int().default(5) })]);
  const schema = z.object({
    mesh: z.object({ on: z.boolean(), peers: z.array(peer) }),
    jobs: z.record(z.string(), job),
  });
  const tables = referenceTables(configJsonSchema(schema));
  expect(tables).toContain("| `peers[].url` | URL | required | a \\| b |");
  expect(tables).toContain("| `peers[].extra` | any |");
  expect(tables).toContain("| `<name>.at` | string |  |");
  expect(tables).toContain("| `<name>.every` | integer | `5` |");
});
