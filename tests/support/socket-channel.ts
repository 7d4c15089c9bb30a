// The set-up that the adapters with a socket share: Discord's and Slack's fakes have the same controls.
import { expect, onTestFinished } from "vitest";
import { RecordingHost } from "./channel-host.ts";

const QUICK = { firstRetryMs: 10, maxRetryMs: 50, identifyGapMs: 1 };

/** For the channel contract: all of a driver but what is particular to one platform. */
export function socketDriver(fake, createChannel) {
  const [direct, group] = [fake.direct(), fake.group()];
  return {
    secret: fake.token,
    senderId: direct.place.chat,
    direct,
    group,
    threads: [group.thread(), group.thread()],
    createChannel: (host) => createChannel(fake.settings, host, QUICK),
    breakReceiving() {
      fake.reachable = false;
      fake.server.dropSockets();
    },
    restoreReceiving() {
      fake.reachable = true;
    },
    close: () => fake.server.close(),
  };
}

/** The adapter alone, between a fake and a recording host, for the length of one test. */
export function socketFixture(fake, createChannel) {
  onTestFinished(() => fake.server.close());
  const host = new RecordingHost();
  return {
    host,
    chat: fake.direct(),
    group: fake.group(),
    async connect({ state = "ok", settings = {}, timing = {} } = {}) {
      const channel = createChannel({ ...fake.settings, ...settings }, host, { ...QUICK, ...timing });
      onTestFinished(() => channel.stop());
      channel.start();
      await expect.poll(() => channel.health().state).toBe(state);
      return channel;
    },
    received: (count) => host.received(count),
  };
}
