import { onTestFinished } from "vitest";
import { createChannel } from "../../src/channels/telegram/index.ts";
import { RecordingHost } from "./channel-host.ts";
import { startFakeTelegram } from "./fake-telegram/index.ts";

const OWNER = { id: 1001, name: "Owner" };
const QUICK_RETRIES = { pollSeconds: 15, graceMs: 8000, firstRetryMs: 10, maxRetryMs: 50 };

/** The Telegram adapter alone, between the fake server and a recording host, for the length of one test. */
export async function telegramFixture() {
  const telegram = await startFakeTelegram();
  onTestFinished(() => telegram.close());
  const bot = telegram.addBot("coder_bot");
  const host = new RecordingHost();

  return {
    telegram,
    bot,
    host,
    chat: bot.privateChat(OWNER),
    group: bot.group(-100200, OWNER),
    connect({ token = bot.token, ...timing } = {}) {
      const channel = createChannel({ apiUrl: `${telegram.url}/`, token }, host, {
        ...QUICK_RETRIES,
        ...timing,
      });
      onTestFinished(() => channel.stop());
      channel.start();
      return channel;
    },
    received: (count: number) => host.received(count),
  };
}
