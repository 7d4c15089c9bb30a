// The least that a durable gateway can do: commit the message, get the answer, commit the answer.
import { serve } from "@hono/node-server";
import Database from "better-sqlite3";
import { Hono } from "hono";
import { bareModel, drivenClaude } from "./bare.ts";

const [port, runtime, modelUrl = ""] = process.argv.slice(2);
const database = new Database("floor.db");
database.exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE IF NOT EXISTS messages (conversation TEXT, text TEXT);
`);
const insert = database.prepare("INSERT INTO messages VALUES (?, ?)");
const talker = runtime === "claude" ? drivenClaude(process.env) : bareModel(modelUrl);

const app = new Hono();
app.get("/health", (context) => context.json({ status: "ok" }));
app.post("/v1/chat/completions", async (context) => {
  const { user, messages } = await context.req.json();
  insert.run(user, messages[0].content);
  const content = await talker.ask(user, messages[0].content);
  insert.run(user, content);
  return context.json({ choices: [{ message: { content } }] });
});
serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(port) });

process.once("SIGTERM", async () => {
  await talker.stop();
  process.exit(0);
});
