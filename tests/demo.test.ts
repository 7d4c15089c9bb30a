import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";

test("the demo seeds its samples, prints a sign-in link, and leaves nothing behind", async () => {
  const demo = spawn(process.execPath, ["--import=tsx", "demo/main.ts"]);
  onTestFinished(() => demo.kill());
  let output = "";
  for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 50_000 }).toContain("Ctrl+C");

  const [link] = output.match(/http\S+/);
  const [cookie] = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie").split(";");
  const get = async (path) => (await fetch(new URL(path, link), { headers: { cookie } })).json();
  const { messages } = await get("/api/v1/history/sessions/sample-retries/messages");
  expect(messages[1]).toMatchObject({
    content: expect.stringContaining("twice as long"),
    tools: [expect.stringContaining("ls")],
  });
  await expect.poll(async () => (await get("/api/v1/approvals")).approvals).not.toEqual([]);

  demo.kill();
  await once(demo, "exit");
  expect(existsSync(output.match(/TRUNKLINE_HOME=(\S+)/)[1])).toBe(false);
});
