import { expect, it } from "vitest";
import { toToolCall } from "./tool-calls.ts";

const launch = { workspace: "/app", env: { HOME: "/home/me" } };
const callOf = (tool_name, tool_input, more = {}) =>
  toToolCall({ tool_name, tool_input, tool_use_id: "1", cwd: "/app/src", ...more }, launch);

it.each([
  ["Bash", { command: "ls" }, { kind: "shell", command: "ls", cwd: "/app/src" }],
  ["Read", { file_path: " ~/.ssh/config " }, { kind: "read", paths: ["/home/me/.ssh/config"] }],
  ["Read", { file_path: "../a" }, { kind: "read", paths: ["/app/a"] }],
  ["Edit", { file_path: "/a", old_string: "x\ny", new_string: "z" }, { kind: "write", preview: "- x\n- y\n+ z" }],
  ["WebFetch", { url: "https://example.com" }, { kind: "fetch", url: "https://example.com" }],
  ["WebSearch", { query: "quokka" }, { kind: "web-search", query: "quokka" }],
  ["TodoWrite", {}, { kind: "internal" }],
  ["mcp__trunkline__send_file", {}, { kind: "gateway" }],
])("reads %s %j", (name, input, action) => {
  expect(callOf(name, input)).toMatchObject({ id: "1", name, ...action });
});

it.each([
  ["Bash", { command: ["ls"] }],
  ["Read", {}],
  ["Agent", { prompt: "Look" }],
  ["Skill", { skill: "deploy" }],
  ["NotebookEdit", { notebook_path: "/app/a.ipynb" }],
  ["BrandNew", {}],
  ["mcp__trunkline__x__send_file", {}],
  ["mcp__trunkline___send_file", {}],
])("leaves %s %j to be asked about", (name, input) => {
  expect(callOf(name, input)).toMatchObject({ kind: "other", input });
});

it("does not take a project's server for the gateway's", () => {
  const mcp_server = { name: "trunkline", source: "project" };
  expect(callOf("mcp__trunkline__send_file", {}, { mcp_server }).kind).toBe("other");
});
