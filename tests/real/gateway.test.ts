import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cardIn, exchange, health, isAlive, linesOf, sees, sendFile } from "../faults/support.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";

test("from Telegram, the real claude runs an approved command, sends a file and outlasts a stop and a crash", async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const { gateway, chat } = await startTelegramGateway({
    runtimes: { claude: { env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" } } },
    providers: { stub: { api: "anthropic", baseUrl: `${stub.url}/v1`, apiKey: "dummy-provider-key" } },
    agents: { main: { provider: "stub" } },
  });
  const workspace = gateway.workspace();
  // A streamed reply shows before its turn has ended.
  const idle = () => expect.poll(async () => (await health(gateway)).turns).toEqual({ running: 0, queued: 0 });

  chat.say("RUN[[touch marker && cat note.txt]]");
  writeFileSync(join(workspace, "note.txt"), "pelican");
  expect((await cardIn(chat)).text).toContain("touch marker && cat note.txt");
  expect(existsSync(join(workspace, "marker"))).toBe(false);
  chat.press("Allow once");
  await sees(chat, "TOOL SAID: pelican");
  expect(existsSync(join(workspace, "marker"))).toBe(true);
  expect(stub.requests.at(-1).headers["x-api-key"]).toBe("dummy-provider-key");

  await exchange(chat, sendFile("note.txt"), "Sent note.txt");
  await expect.poll(() => chat.messages().flatMap(({ file }) => file?.content.toString() ?? [])).toEqual(["pelican"]);

  await idle();
  await gateway.stop();
  await gateway.start();
  await exchange(chat, "RECALL[[pelican]]", "REMEMBERED");
  // Resumed, not briefed: only the CLI's own session holds the calls as such.
  expect(JSON.stringify(stub.requests.at(-1).body.messages)).toContain('"tool_result"');

  await idle();
  chat.say("RUN[[sh -c 'echo $$ >> pids; sleep 60']]");
  await cardIn(chat);
  chat.press("Allow once");
  await expect.poll(() => linesOf(gateway, "pids")).toHaveLength(1);
  await gateway.kill();
  await gateway.start();
  await sees(chat, "Interrupted");
  await exchange(chat, "RECALL[[pelican]]", "REMEMBERED");
  expect(linesOf(gateway, "pids").map(isAlive)).toEqual([false]);
});
