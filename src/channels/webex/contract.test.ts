import { channelContract } from "../../../tests/support/channel-contract.ts";
import { FakeWebex, person, webexId } from "../../../tests/support/fake-webex.ts";
import { createChannel } from "./index.ts";

const OWNER = person("Owner");
const QUICK = { sweepMs: 100, pollMs: 20, firstRetryMs: 20, maxRetryMs: 20, graceMs: 10_000 };
const FAILURES = { throttle: 429, "server-error": 502, disconnect: "drop" };

channelContract(
  async () => {
    const webex = await new FakeWebex().start();
    const settings = { apiUrl: webex.url, token: webex.token };
    const group = webex.space("Team", OWNER);
    return {
      secret: webex.token,
      senderId: OWNER.id,
      direct: webex.direct(OWNER),
      group,
      threads: [group.thread(), group.thread()],
      missingPlace: { chat: webexId("ROOM") },
      createChannel(host) {
        host.publicWebhookUrl = "https://gateway.example/webhook/main/webex";
        const channel = createChannel(settings, host, QUICK);
        webex.push = (_url, body, signature) =>
          channel.acceptWebhook({ body: Buffer.from(body), headers: new Headers({ "x-spark-signature": signature }) });
        return channel;
      },
      redeliverLast: () => webex.redeliverLast(),
      failNextSend: (how) => webex.sendFailures.push(FAILURES[how]),
      breakReceiving: () => Object.assign(webex, { isDown: true }),
      restoreReceiving: () => Object.assign(webex, { isDown: false }),
      revokeCredentials: () => Object.assign(webex, { token: "another" }),
      close: () => webex.close(),
    };
  },
  { "is addressed in a group only by a mention or a reply": "Webex shows a bot nothing in a space but its mentions" },
);
