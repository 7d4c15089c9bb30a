import { type ChatDriver, channelContract } from "../../../tests/support/channel-contract.ts";
import { type FakeChat, startFakeTelegram } from "../../../tests/support/fake-telegram/index.ts";
import { createChannel } from "./index.ts";

const OWNER = { id: 1001, name: "Owner" };
const QUICK_RETRIES = { pollSeconds: 15, graceMs: 8000, firstRetryMs: 10, maxRetryMs: 50 };
const FAILURES = {
  throttle: { status: 429, retryAfter: 8 },
  "server-error": { status: 502 },
  disconnect: "drop",
} as const;

channelContract(async () => {
  const telegram = await startFakeTelegram();
  const bot = telegram.addBot();
  const group = bot.group(-100200, OWNER);
  let lastUpdate: ReturnType<FakeChat["say"]>;

  const drive = (chat: FakeChat): ChatDriver => ({
    place: { chat: String(chat.id), thread: chat.thread?.toString() },
    say(text, { mention, replyTo } = {}) {
      lastUpdate = chat.say(mention ? `@${bot.username} ${text}` : text, {
        replyTo: replyTo && Number(replyTo),
      });
    },
    upload: (name, content) => chat.upload({ kind: "document", name, content }),
    press: (label) => chat.press(label),
    shown: () => chat.messages().map((shown) => ({ ...shown, buttons: shown.buttons.map(({ label }) => label) })),
  });

  return {
    secret: bot.token.split(":")[1],
    senderId: String(OWNER.id),
    direct: drive(bot.privateChat(OWNER)),
    group: drive(group),
    threads: [drive(group.topic(70)), drive(group.topic(80))],
    missingPlace: { chat: "404" },
    createChannel: (host) => createChannel({ apiUrl: telegram.url, token: bot.token }, host, QUICK_RETRIES),
    redeliverLast: () => bot.redeliver(lastUpdate),
    failNextSend: (how) => bot.failNext("sendMessage", FAILURES[how]),
    breakReceiving: () => bot.failNext("getUpdates", ...Array(1000).fill("drop")),
    restoreReceiving: () => bot.clearFailures(),
    revokeCredentials: () => bot.revoke(),
    close: () => telegram.close(),
  };
});
