// The built gateway on a fake Telegram, with real CLIs signed in to the scripted model.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { health } from "../faults/support.ts";
import { startModelStub } from "./model-stub/index.ts";
import { realClis } from "./real-clis.ts";
import { startTelegramGateway } from "./telegram-gateway.ts";

const PATIENTLY = { timeout: 150_000, interval: 100 };

/** Each CLI has a home of its own. `settleIn` may add to it before the CLI first starts. */
export async function startWithRealClis(agent = {}, settleIn = (_home: string, _workspace: string) => {}) {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const { gateway, chat } = await startTelegramGateway({ providers: { stub: { baseUrl: `${stub.url}/v1` } } });
  onTestFailed(() => console.error(gateway.output));
  await gateway.stop();
  const runtimes = {};
  for (const [name, account] of Object.entries(realClis)) {
    const home = join(gateway.root, name);
    mkdirSync(home);
    runtimes[name] = { env: account(stub.url, home) };
  }
  const { runtime = "claude" } = agent;
  settleIn(join(gateway.root, runtime), gateway.workspace());
  gateway.configure({ runtimes, agents: { main: agent } });
  await gateway.start();

  const idle = () =>
    expect.poll(async () => (await health(gateway)).turns, PATIENTLY).toEqual({ running: 0, queued: 0 });

  /** Waits for the end of the turn too: a streamed reply shows before that. */
  async function converse(text: string, reply: string | RegExp) {
    const { message } = chat.say(text);
    const later = () => chat.messages().filter(({ id }) => id > message.message_id);
    await expect
      .poll(
        () =>
          later()
            .map((one) => one.text)
            .join("\n"),
        PATIENTLY,
      )
      .toMatch(reply);
    await idle();
  }

  /** Of the conversation that was last used. */
  async function transcript() {
    const [{ session_id: id }] = (await gateway.request("GET", "/api/v1/history/sessions")).body.sessions;
    const { messages } = (await gateway.request("GET", `/api/v1/history/sessions/${id}/messages`)).body;
    return messages.map(({ content }) => content);
  }
  return { stub, gateway, chat, env: runtimes[runtime].env, idle, converse, transcript };
}
