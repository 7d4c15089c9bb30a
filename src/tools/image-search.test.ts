import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { decide } from "../access/policy/decide.ts";
import { Activity, activitySchema } from "../sessions/activity.ts";
import { Store } from "../store/store.ts";
import { Attachments, attachmentSchema } from "../workspaces/attachments.ts";
import { imageSearchTool } from "./image-search.ts";

const GIF = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");

it("is a web search to the policy, passes over what is no picture, and shows as many as were asked for", async () => {
  const folder = mkdtempSync(join(tmpdir(), "images-"));
  const store = new Store(join(folder, "db"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  store.migrate([attachmentSchema, activitySchema]);
  let mode = "restricted";
  const parts = {
    store,
    attachments: new Attachments(store, folder),
    activity: new Activity(store),
    gate: {
      async check(_live, call) {
        const { outcome, reason } = decide(call, { mode });
        return { allowed: outcome === "allow", reason };
      },
    },
    turnRecords: { markActed() {} },
    config: { redactor: { hide: (text) => text } },
  };
  const pages = { html: Buffer.from("<html>"), first: GIF, second: GIF };
  const tool = imageSearchTool(parts, {
    search: async () => ["gone", ...Object.keys(pages)].map((name) => ({ image: name, title: name, url: "source" })),
    fetch: async (url) => pages[url] ?? Promise.reject(new Error("refused")),
  });
  const turn = { id: "t", sessionId: "s", scope: "user:a", sender: { id: "a" }, origin: {} };
  const search = () => tool.run({ query: "otter", count: 1 }, { turn, signal: new AbortController().signal });
  await expect(search()).rejects.toThrow("Restricted mode");
  mode = "ask";
  await search();
  const events = parts.activity.ofTurn("t").map(({ event }) => event);
  expect(events).toMatchObject([{ type: "file", name: "image.gif", caption: "first (source)" }]);
});
