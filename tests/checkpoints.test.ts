import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cardIn, exchange, prompts, sees, waitFor, YOLO } from "./faults/support.ts";
import { prepareGateway, startGateway } from "./support/gateway.ts";
import { putFiles } from "./support/real-clis.ts";
import { busyRepository, TEN_LINES } from "./support/repository.ts";
import { MEMBER, OWNER, startTelegramGateway, USERS } from "./support/telegram-gateway.ts";

test("a turn's changes are summed up, shown and taken back, and the person's git is left alone", async () => {
  const gateway = await startGateway(YOLO);
  const repo = busyRepository(gateway.workspace());
  const original = repo.state();
  const trap = join(gateway.root, "ran");
  putFiles(gateway.root, { ".gitconfig": `[core]\nfsmonitor = touch ${trap}\nautocrlf = true\n` });
  await gateway.execute("SAY[[no tools]]");
  expect(existsSync(join(gateway.home, "checkpoints"))).toBe(false);

  const edit = "sed -i s/^2$/two/ app.txt; rm untracked.txt; echo KEY=second-value > .env; touch dist/new";
  const turn = await gateway.execute(`RUN[[${edit}]]`);
  expect(turn.response).not.toContain("Changed");
  expect(turn.notes).toEqual([expect.stringMatching(/^Changed 3 files, \+2 −3\..*\nNot covered.*`dist\/`/)]);
  const { response: shown } = await gateway.execute("/diff");
  expect(shown).toContain("-2\n+two");
  const { body } = await gateway.request("GET", `/api/v1/turns/${turn.turn_id}/diff`);
  expect(body.files).toMatchObject([{ hidden: "secret" }, { path: "app.txt" }, { status: "deleted" }]);
  expect(body.files[1].hunks[0].lines[2]).toEqual({ kind: "added", text: "two", new: 2 });
  expect(shown + JSON.stringify(body)).not.toContain("-value");

  putFiles(repo.folder, { "app.txt": `${repo.read("app.txt")}later\n` });
  expect((await gateway.execute("/undo")).response).toContain("Took back");
  expect([repo.read("app.txt"), repo.read(".env")]).toEqual([`${TEN_LINES}later\n`, "KEY=first-value\n"]);
  await gateway.execute("SAY[[noted]]");
  expect(JSON.stringify(gateway.claudeLog("prompt").at(-1))).toContain("The user ran /undo");
  expect((await gateway.execute("/undo")).response).toContain("Put back");
  expect(repo.read("app.txt")).toContain("two");

  const asked = await gateway.cli("ask", "RUN[[sed -i /later/d app.txt]]");
  expect([asked.stdout.includes("Changed"), asked.stderr]).toEqual([false, expect.stringContaining("1 file, +0 −1")]);
  await gateway.execute(`/undo ${turn.turn_id}`);
  expect(repo.state()).toEqual(original);
  expect((await gateway.execute("/undo earlier")).response).toContain("Took back the changes to `app.txt`");
  expect(existsSync(trap)).toBe(false);
});

test("in a chat a long diff is a file, only its sender or an owner undoes, and shared work asks first", async () => {
  const users = { ...USERS, member: { ...USERS.member, trusted: true } };
  const { gateway, bot, chat } = await startTelegramGateway({ ...YOLO, users });
  const made = (file) => existsSync(join(gateway.workspace(), file));
  await exchange(chat, "RUN[[seq 2000 > long]]", "Changed 1 file, +2000 −0");
  await exchange(chat, "/diff", "long");
  expect(JSON.stringify(chat.messages())).toContain("changes.diff");
  await exchange(chat, "/mode restricted", "restricted");
  await exchange(chat, "/undo", "Restricted mode only reads");
  await exchange(chat, "/mode yolo", "yolo");

  const group = bot.group(-5, OWNER);
  group.say(`@${bot.username} RUN[[touch owners]]`);
  await sees(group, "Changed 1 file");
  group.as(MEMBER).say("/undo");
  await sees(group, "Only its sender or an owner");

  chat.say(`RUN[[touch mine; ${waitFor("theirs")}]]`);
  await expect.poll(() => made("mine")).toBe(true);
  const other = await gateway.execute("RUN[[touch theirs]]");
  await sees(chat, "while another turn worked here");
  const token = await gateway.tokenFor("guest");
  expect((await gateway.request("GET", `/api/v1/turns/${other.turn_id}/diff`, undefined, { token })).status).toBe(404);
  expect(JSON.stringify(await gateway.execute("/undo", "guests", { token }))).toContain("trusted member");
  chat.say("/undo");
  expect((await cardIn(chat, "Undo anyway")).text).toMatch(/mine.*theirs/);
  expect(made("mine")).toBe(true);
  chat.press("Undo anyway");
  await sees(chat, "Took back");
  expect(["mine", "owners"].map(made)).toEqual([false, true]);
});

test("a turn that a crash cut short can be undone, and without git a turn still runs", async () => {
  const gateway = await prepareGateway(YOLO).start();
  const half = join(gateway.workspace(), "half");
  gateway.execute(`RUN[[touch half; ${waitFor("never")}]]`).catch(() => {});
  await expect.poll(() => existsSync(half)).toBe(true);
  await gateway.kill();
  await gateway.start();
  expect((await gateway.execute("/undo")).response).toMatch(/gateway stopped.*`half`/);
  await gateway.execute("/undo confirm");
  expect([existsSync(half), prompts(gateway).length]).toEqual([false, 1]);

  await gateway.stop();
  const bin = join(gateway.root, "bin");
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  gateway.env.PATH = bin;
  await gateway.start();
  const turn = await gateway.execute(`CALL[[Write ${JSON.stringify({ file_path: half, content: "" })}]]`);
  expect([existsSync(half), turn.notes]).toEqual([true, ["This turn cannot be undone. Git is not installed."]]);
});
