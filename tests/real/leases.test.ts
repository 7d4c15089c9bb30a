import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Member } from "../../src/runtimes/remote/member.ts";
import { TestBroker } from "../support/workers.ts";

test("of gateways that start together one gets the group, and an older bucket keeps its longer lease", async () => {
  const broker = await new TestBroker().start();
  onTestFinished(() => broker.remove());
  const client = await connect({ servers: broker.url });
  onTestFinished(() => client.close());
  const bucket = await new Kvm(client).create("team-leases", { ttl: 1000 });

  const parts = {
    settings: { url: [broker.url], group: "team", leaseSeconds: 300 },
    log: pino({ enabled: false }),
    key: "gateway",
    facts: () => ({}),
    isPeer: () => false,
  };
  const members = ["a", "b", "c"].map((holder) => new Member({ ...parts, holder }));
  onTestFinished(() => Promise.all(members.map((member) => member.leave())));

  const refused = () => members.filter(({ problem }) => problem?.includes("another gateway"));
  await expect.poll(() => refused().length).toBe(2);
  expect((await bucket.status()).ttl).toBe(300_000);
  expect((await bucket.get("gateway")).revision).toBe(1);
});
