import { expect, test } from "vitest";
import { RecordingHost } from "../../tests/support/channel-host.ts";
import { Connection, SocketClosed } from "./connection.ts";

test("a socket that drops as soon as it opens is tried less and less often", async () => {
  const openedAtMs = [];
  class Dropping extends Connection {
    platform = "Chat";
    async receive() {
      openedAtMs.push(performance.now());
      this.working();
      throw new SocketClosed("Chat");
    }
  }
  const connection = new Dropping(new RecordingHost(), { firstRetryMs: 10, maxRetryMs: 1000 }).controls;
  connection.start();
  await expect.poll(() => openedAtMs.length).toBeGreaterThan(5);
  await connection.stop();
  expect(openedAtMs[5] - openedAtMs[4]).toBeGreaterThan(150);
  expect(connection.health()).toMatchObject({ state: "degraded", problem: expect.stringContaining("was lost") });
});
