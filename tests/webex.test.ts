import { expect, onTestFinished, test } from "vitest";
import { FakeWebex, person } from "./support/fake-webex.ts";
import { startGateway } from "./support/gateway.ts";

test("a Webex user is answered over signed webhooks, approves with a card, and loses nothing to a crash", async () => {
  const webex = await new FakeWebex().start();
  onTestFinished(() => webex.close());
  const owner = person("Owner");
  const chat = webex.direct(owner);
  const gateway = await startGateway({
    node: { publicUrl: "https://gateway.example" },
    users: { owner: { role: "owner", ids: [`webex:${owner.id}`] } },
    channels: { webex: { apiUrl: webex.url, token: webex.token } },
  });
  const post = (url, body, signature) =>
    gateway.request("POST", new URL(url).pathname, body, { token: null, headers: { "x-spark-signature": signature } });
  webex.push = post;
  await expect.poll(() => webex.webhooks.length).toBe(2);
  expect((await post(webex.webhooks[0].targetUrl, "{}", "00")).status).toBe(401);

  chat.say("RUN[[sh -c 'echo approved-$((6*7))']]");
  await expect.poll(() => chat.shown().flatMap(({ buttons }) => buttons)).toContain("Allow once");
  chat.press("Allow once");
  await expect.poll(() => chat.texts().join()).toContain("approved-42");
  await expect.poll(() => chat.shown().flatMap(({ buttons }) => buttons)).toEqual([]);

  await gateway.kill();
  webex.push = undefined;
  chat.say("SAY[[after the crash]]");
  await gateway.start();
  await expect.poll(() => chat.texts()).toContain("after the crash");
  expect(gateway.claudeLog("prompt")).toHaveLength(2);
});
