import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { Activity, activitySchema } from "../sessions/activity.ts";
import { Store } from "../store/store.ts";
import { Attachments, attachmentSchema } from "../workspaces/attachments.ts";
import { imageSearchTool } from "./image-search.ts";

const GIF = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");

it("passes over results that cannot be fetched or are no picture, and shows as many as were asked for", async () => {
  const folder = mkdtempSync(join(tmpdir(), "images-"));
  const store = new Store(join(folder, "db"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  store.migrate([attachmentSchema, activitySchema]);
  const parts = {
    store,
    attachments: new Attachments(store, folder),
    activity: new Activity(store),
    gate: { check: async () => ({ allowed: true }) },
    turnRecords: { markActed() {} },
    config: { redactor: { hide: (text) => text } },
  };
  const pages = { html: Buffer.from("<html>"), first: GIF, second: GIF };
  const tool = imageSearchTool(parts, {
    search: async () => ["gone", ...Object.keys(pages)].map((name) => ({ image: name, title: name, url: "source" })),
    fetch: async (url) => pages[url] ?? Promise.reject(new Error("refused")),
  });
  const turn = { id: "t", sessionId: "s", scope: "user:a", origin: {} };
  await tool.run({ query: "otter", count: 1 }, { turn, signal: new AbortController().signal });
  const events = parts.activity.ofTurn("t").map(({ event }) => event);
  expect(events).toMatchObject([{ type: "file", name: "image.gif", caption: "first (source)" }]);
});
