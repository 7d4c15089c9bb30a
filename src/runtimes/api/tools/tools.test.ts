import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startModelStub } from "../../../../tests/support/model-stub/index.ts";
import { runTurn, setUpRuntime, startTurn } from "../../../../tests/support/runtime-harness.ts";
import { createRuntime } from "../index.ts";

const stub = await startModelStub();
afterAll(() => stub.close());

async function workspaceWith(files: Record<string, string | Buffer> = {}) {
  const launch = { model: "m", provider: { api: "openai", baseUrl: `${stub.url}/v1` } };
  const { open, workspace } = await setUpRuntime({ createRuntime, launch: () => launch });
  const at = (path: string) => join(workspace, path);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  }
  const call = async (tool: string, input: object, changes = {}) => {
    const { text } = await runTurn(await open(), `CALL[[${tool} ${JSON.stringify(input)}]]`, changes);
    return text.replace("TOOL SAID: ", "");
  };
  return { open, at, call };
}

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("bad input goes back to the model without reaching the gate", async () => {
  const { call } = await workspaceWith();
  const gated = [];
  const changes = { gate: async (each) => void gated.push(each) };
  expect(await call("read", { file: "a" }, changes)).toMatch(/Invalid input.*path/s);
  expect(await call("search", { pattern: "(" }, changes)).toContain("Invalid regular expression");
  expect(await call("fetch", { url: "file:///notes.txt" }, changes)).toContain("Only http");
  expect(gated).toEqual([]);
});

test("read pages, and refuses what is not a text file", async () => {
  const { call, at } = await workspaceWith({
    a: "\uFEFFone\r\ntwo\r\nthree\r\n",
    wide: "x".repeat(1e6),
    blob: "a\0b",
  });
  execFileSync("mkfifo", [at("pipe")]);
  expect(await call("read", { path: "a", limit: 2 })).toBe("one\ntwo\n[Lines 1-2 of 3. Go on with offset 3.]");
  expect(await call("read", { path: "a", offset: 3, limit: null })).toBe("three");
  expect(await call("read", { path: "wide" })).toMatch(/^x{1000,30000}… \[The rest/);
  expect(await call("read", { path: "blob" })).toContain("not a text file");
  expect(await call("read", { path: "pipe" })).toContain("not a regular file");
  expect(await call("write", { path: "pipe", content: "" })).toContain("not a regular file");
});

test("edit keeps the BOM, line ends, mode and links", async () => {
  const { call, at } = await workspaceWith({ a: "\uFEFFone\r\ntwo\r\nthree\n" });
  chmodSync(at("a"), 0o750);
  symlinkSync("a", at("link"));
  await call("edit", { path: "link", old_text: "one\ntwo", new_text: "$&\n2" });
  expect(readFileSync(at("a"), "utf8")).toBe("\uFEFF$&\r\n2\r\nthree\n");
  expect(statSync(at("a")).mode & 0o777).toBe(0o750);
});

test("edit changes nothing when it is unsure, or would damage the file", async () => {
  const { call, at } = await workspaceWith({ a: "x x", latin: Buffer.from("x é", "latin1") });
  const change = { old_text: "x", new_text: "y" };
  expect(await call("edit", { path: "a", ...change })).toContain("occurs 2 times");
  expect(await call("edit", { path: "latin", ...change })).toContain("not UTF-8");
  await call("edit", { path: "a", ...change, replace_all: true });
  expect(readFileSync(at("a"), "utf8")).toBe("y y");
});

test("search leaves out secrets, links, a gateway's home, and ignored and binary files", async () => {
  const hidden = [
    ".env",
    "sub/ID_RSA",
    ".ssh/config",
    ".git/config",
    "node_modules/a",
    "dist/a",
    "sub/a.log",
    "sub/own",
    "a.pyc",
    "../outside/a",
    "home/trunkline.db",
    "home/uploads/a",
  ];
  const shown = ["a.ts", "keep.log", "home/workspaces/w/a.md", "sub/dist"];
  const { call, at } = await workspaceWith({
    ...Object.fromEntries([...hidden, ...shown].map((path) => [path, "needle"])),
    ".gitignore": "\uFEFFdist/\r\n# note\r\n*.log\r\n!keep.log\r\n*.py[cod]\r\n",
    "sub/.gitignore": "/own",
    blob: "needle\0",
  });
  symlinkSync(at("../outside"), at("out"));
  symlinkSync(at(".env"), at("innocent"));
  expect(await call("search", { pattern: "needle" })).toBe(shown.map((path) => `${path}:1: needle`).join("\n"));
  expect(await call("search", { glob: "**/*.{ts,md}" })).toBe("a.ts\nhome/workspaces/w/a.md");
  expect(await call("search", { path: "sub" })).toBe("sub/.gitignore\nsub/dist");
  expect(await call("search", { path: "a.ts", pattern: "NEED", ignore_case: true })).toBe("a.ts:1: needle");
  for (const path of [".env", "innocent", ".ssh", "home/uploads"]) {
    expect(await call("search", { path, pattern: "needle" })).toContain("never searched");
  }
});

test("search is bounded, and an endless pattern blocks nothing", async () => {
  const { call, open } = await workspaceWith({ many: "hit\n".repeat(5000), trap: `${"a".repeat(80)}!` });
  const turn = startTurn(await open(), 'CALL[[search {"pattern": "^(a+)+$"}]]');
  await expect.poll(() => turn.gated).toHaveLength(1);
  expect((await call("search", { pattern: "hit" })).split("\n")).toHaveLength(201);
  turn.cancel();
  expect((await turn.done).end.type).toBe("cancelled");
});

test("fetch gates a redirect to another host, and only that", async () => {
  const { call } = await workspaceWith();
  let visits = 0;
  const far = await serve((_, response) => {
    visits++;
    response.writeHead(200, { "content-type": "text/html" }).end("<script>x()</script><p>Far <b>away</b></p>");
  });
  const near = await serve((request, response) =>
    response.writeHead(302, { location: request.url === "/" ? "/next" : far }).end(),
  );
  const asked = [];
  const gate = async ({ url }) => ({ allowed: asked.push(url) === 1, reason: "Not there." });
  expect(await call("fetch", { url: near }, { gate })).toBe("Not there.");
  expect([asked, visits]).toEqual([[`${near}/`, `${far}/`], 0]);
  expect(await call("fetch", { url: near })).toBe(`<data source="${far}/">\nFar away\n</data>`);
});

test("fetch stops reading an endless page", async () => {
  const { call } = await workspaceWith();
  const url = await serve((_, response) => {
    const more = () => response.write("x".repeat(100_000));
    response.on("drain", more);
    more();
  });
  expect(await call("fetch", { url })).toMatch(/\nx{1000,30000}…\n<\/data>$/);
});

test("shell reports a failure and a timeout", async () => {
  const { call } = await workspaceWith();
  expect(await call("shell", { command: "echo no; exit 3" })).toBe("no\n[Exit code 3]");
  expect(await call("shell", { command: "sleep 60", timeout_seconds: 0.1 })).toContain("Timed out");
});

test("ask_user relays the question and the answer", async () => {
  const { call } = await workspaceWith();
  const ask = async ({ text, options }) => `${text} ${options[1]}`;
  expect(await call("ask_user", { question: "Which?", options: ["a", "b"] }, { ask })).toBe("Which? b");
  expect(await call("ask_user", { question: "Which?" })).toContain("did not answer");
});
