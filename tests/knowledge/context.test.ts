import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareGateway, startGateway } from "../support/gateway.ts";
import { putFiles } from "../support/real-clis.ts";
import { call, onApi } from "./support.ts";

test("an edit rides with the next message once, in the same process, and a restart does not repeat it", async () => {
  const gateway = prepareGateway();
  const workspace = gateway.workspace();
  putFiles(workspace, {
    "CLAUDE.md": "Speak like a pirate.",
    "agents.md": "\uFEFF\r\nBe tidy.\r\n\r\n## cron jobs\r\n### a\r\nInstruction: zebra\r\n## Style\r\nBe terse.\r\n",
    "MEMORY.md": "- The bird is a pelican.",
  });
  await gateway.start();
  const say = async (session = "one") => {
    await gateway.execute("hi", session);
    const { content, systemPrompt } = gateway.claudeLog("prompt").at(-1);
    return { message: JSON.stringify(content), systemPrompt };
  };

  const first = await say();
  expect(first.systemPrompt).toContain("Be tidy.\n\n## Style\nBe terse.");
  expect(first.systemPrompt + first.message).not.toMatch(/pirate|zebra/);
  expect(first.message).toContain("pelican");
  expect((await say("two")).systemPrompt).toBe(first.systemPrompt);
  expect((await say()).message).not.toContain("pelican");

  putFiles(workspace, { "CLAUDE.md": "Speak like a poet.", "MEMORY.md": "", "skills/tide/SKILL.md": "Reads tides." });
  const edited = await say();
  expect(edited.message).toMatch(/CLAUDE.md has changed.*poet.*tide: Reads tides.*memory.md is now empty/);
  expect(edited.systemPrompt).toBe(first.systemPrompt);
  expect(gateway.claudeLog("spawn").filter(({ args }) => args.join().includes("--resume"))).toEqual([]);
  expect((await say()).message).not.toMatch(/poet|tide/);
  expect((await gateway.execute("/context", "one")).response).toMatch(/CLAUDE.*md: read by the runtime itself/);
  await gateway.execute("Is #12 closed by !34? Not C#5 or &#39;", "one");
  expect((await gateway.execute("/context intent", "one")).response).toMatch(/merge requests: .#12, !34.]$/);

  await gateway.stop();
  putFiles(workspace, { "agents.md": "Be bold." });
  await gateway.start();
  const resumed = await say();
  expect(resumed.message).toContain("Be bold.");
  expect(resumed.message).not.toMatch(/poet|tide/);
});

test("the prompt for a greeting stays small, and leaves the workspace as it was", async () => {
  const { stub, config } = await onApi();
  const gateway = await startGateway(config);
  await gateway.execute("hi");
  expect(stub.requests.at(-1).bytes).toBeLessThanOrEqual(12_000);
  expect(readdirSync(gateway.workspace())).toEqual([]);

  await gateway.execute("/runtime claude", "cli");
  await gateway.execute("hi", "cli");
  const { content, systemPrompt } = gateway.claudeLog("prompt").at(-1);
  const { tools } = stub.requests.at(-1).body;
  const own = tools.filter(
    (tool) => !/^(read|write|edit|bash|shell|glob|grep|list|fetch|web_?fetch)/i.test(tool.function.name),
  );
  expect(own.map((tool) => tool.function.name)).toContain("remember");
  expect(Buffer.byteLength(JSON.stringify([content, systemPrompt, own]))).toBeLessThanOrEqual(8000);
});

test("skills work through links, which bring in nothing else, and front matter fills what the config leaves open", async () => {
  const { stub, config, lastRequest } = await onApi();
  const gateway = prepareGateway({ ...config, agents: { ...config.agents, open: {}, risky: {} } });
  const [workspace, shared] = [gateway.workspace(), join(gateway.root, "shared")];
  putFiles(shared, {
    "SKILL.md": "---\ndescription: Use when: sailing\n---\nTie a bowline.",
    "knots.md": "Reef knot.",
    ".env": "KEY=walrus",
  });
  putFiles(workspace, {
    ".env": "KEY=walrus",
    "skills/x": "",
    "CLAUDE.md": "---\nname: my-bot\nmodel: other\ntimezone: est/EDT\n---\nAhoy.",
  });
  writeFileSync(join(gateway.root, "outside.md"), "walrus");
  symlinkSync(shared, join(workspace, "skills/sea-craft"));
  symlinkSync(".env", join(workspace, "memory.md"));
  symlinkSync(join(gateway.root, "outside.md"), join(workspace, "AGENTS.md"));
  await gateway.start();

  expect((await gateway.execute("hi")).model).toBe("m");
  expect(lastRequest()).toMatch(/You are my-bot,.*Ahoy.*sea-craft: Use when: sailing.*America\/New_York/);
  expect(lastRequest()).not.toMatch(/walrus|bowline|other\\n/);
  expect((await gateway.execute("/Sea_Craft RECALL[[bowline]]")).response).toBe("REMEMBERED");
  stub.failWith(400);
  await gateway.execute("/sea-craft RECALL[[bowline]]", "second");
  stub.recover();
  expect((await gateway.execute("/continue", "second")).response).toBe("REMEMBERED");
  const read = async (id) => (await gateway.execute(call("recall", { id }))).response;
  expect(await read("skill:sea-craft/knots.md")).toContain("Reef knot.");
  for (const file of [".env", "../outside.md"])
    expect(await read(`skill:sea-craft/${file}`)).toContain("not a plain file");
  expect((await gateway.request("GET", "/api/v1/memory")).status).toBe(403);

  putFiles(gateway.workspace("open"), {
    "AGENTS.md": "\uFEFF\r\n---\r\nRuntime: Gemini\r\n\r\nModel: 2.50\r\n---\r\n",
  });
  putFiles(gateway.workspace("risky"), {
    "AGENTS.md": "---\nruntime: devin\nmodel: x\nmode: yolo\nname: <b>\ntimezone: Mars\n---\n",
  });
  const open = async (agent) => (await gateway.request("POST", "/api/v1/sessions/create", { agent })).body;
  expect(await open("open")).toMatchObject({ runtime: "gemini", model: "2.50" });
  expect(await open("risky")).toMatchObject({ runtime: "claude", model: "default" });
  expect((await gateway.request("GET", "/health")).body.problems.join()).toMatch(
    /risky, the name.*risky, the timezone/,
  );
  const { skills, tools } = (await gateway.request("GET", "/api/v1/connections")).body;
  expect(skills).toContainEqual({ agent: "main", count: 1 });
  expect(tools).toContain("recall");
});

test("an idle conversation starts afresh from a summary", async () => {
  const { config, lastRequest } = await onApi({ main: { freshAfterSeconds: 0.01 } });
  const gateway = await startGateway(config);
  await gateway.execute("The bird is a pelican.");
  const messages = async () =>
    (await gateway.request("GET", "/api/v1/history/sessions/default/messages")).body.messages;
  await expect.poll(messages).toHaveLength(4);
  gateway.configure({ agents: { main: { ...config.agents.main, freshAfterSeconds: 9999 } } });
  expect((await gateway.execute("RECALL[[pelican]]")).response).toBe("FORGOTTEN");
  expect(lastRequest()).toContain("will start afresh");
});

test("a conversation in a worktree is never told that the main folder is its workspace", async () => {
  const { config, lastRequest } = await onApi();
  const gateway = await startGateway(config);
  for (const args of ["init -q", "-c user.name=t -c user.email=t@t commit -qm x --allow-empty"]) {
    execFileSync("git", args.split(" "), { cwd: gateway.workspace() });
  }
  await gateway.execute("/worktree side");
  await gateway.execute("hi");
  expect(lastRequest().match(/Your workspace is [^\\]*/g)).toEqual([expect.stringContaining("side")]);
});
