import { expect, onTestFinished, test, vi } from "vitest";
import { RestClient } from "./rest-client.ts";

test("limits that were used up do not last longer for the clock being set back", async () => {
  onTestFinished(() => void vi.useRealTimers());
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "1" };
  const makeRequest = async () => Response.json({ id: "1" }, { headers });
  const rest = new RestClient({ makeRequest, globalRequestsPerSecond: 1, rejectOnRateLimit: () => true });
  await rest.setToken("dummy").get("/users/@me");
  vi.setSystemTime(Date.now() - 3_600_000);
  expect(await rest.get("/users/@me")).toEqual({ id: "1" });
});
