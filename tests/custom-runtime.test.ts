import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { cardIn, exchange, sees } from "./faults/support.ts";
import { startTelegramGateway } from "./support/telegram-gateway.ts";

const SCRIPT = fileURLToPath(new URL("./support/scripted-acp.mjs", import.meta.url));

test("an ACP agent that only the config defines answers, and asks before a command", async () => {
  const { chat } = await startTelegramGateway({
    runtimes: { mine: { command: process.execPath, args: [SCRIPT, "acp"] } },
    agents: { main: { runtime: "mine" } },
  });
  await exchange(chat, "SAY[[pelican]]", "pelican");
  chat.say("RUN[[touch marker && echo wombat]]");
  expect((await cardIn(chat)).text).toContain("echo wombat");
  chat.press("Allow once");
  await sees(chat, "TOOL SAID: wombat");
});
