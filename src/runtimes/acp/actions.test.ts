import { readdir } from "node:fs/promises";
import { expect, it, vi } from "vitest";
import { grepAction } from "./actions.ts";

// Root can read any folder, so a refusal has to be played.
vi.mock("node:fs/promises");

it("finds the secrets behind a folder that it cannot read", async () => {
  const tree = { "/app": ["locked/", "open/"], "/app/open": [".env"] };
  vi.mocked(readdir).mockImplementation(async (folder) => {
    if (!tree[folder]) throw new Error("EACCES");
    return tree[folder].map((name) => ({ name: name.replace("/", ""), isDirectory: () => name.endsWith("/") }));
  });
  const action = await grepAction(["/app"], { excludesSecrets: false });
  expect(action).toEqual({ kind: "read", paths: expect.arrayContaining(["/app/open/.env"]) });
});

it.each([
  [4999, "search"],
  [5000, undefined],
])("takes a tree of %i subfolders for %s", async (count, kind) => {
  const folders = Array.from({ length: count }, (_, index) => ({ name: `${index}`, isDirectory: () => true }));
  vi.mocked(readdir).mockImplementation(async (folder) => (folder === "/app" ? folders : []));
  expect((await grepAction(["/app"], { excludesSecrets: false }))?.kind).toBe(kind);
});
