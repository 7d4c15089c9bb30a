import { createHmac } from "node:crypto";
import { existsSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OWNER_TOKEN } from "./support/gateway.ts";
import { startTelegramGateway } from "./support/telegram-gateway.ts";

const SECRET = "dummy-signing-secret";
const deliver = "telegram:1001";
const sign = (text: string) => createHmac("sha256", SECRET).update(text).digest("hex");

/** Resolves with the event's status, or the HTTP status of a refusal. */
async function post(gateway, path, body, headers = {}, token = null) {
  const reply = await gateway.request("POST", `/webhook/${path}`, body, { token, headers });
  return reply.status === 202 ? reply.body.status : reply.status;
}

test("events are verified, filtered, deduplicated and run with their source's rights", async () => {
  const { gateway, chat } = await startTelegramGateway({
    node: { webhookBind: "127.0.0.1:0" },
    agents: { main: { deliver }, ops: {} },
    webhooks: {
      github: { secret: SECRET, prompt: "SAY[[triaged]]", events: ["issues"] },
      stripe: { secret: SECRET, prompt: "RUN[[touch paid]]" },
      alerts: { secret: SECRET, prompt: "SAY[[alerted]]" },
      ci: { token: "dummy-ci-token", prompt: "RUN[[touch built]]", mode: "yolo", agents: ["ops"], deliver },
    },
  });
  const github = (body, event = "issues", more = {}, agent = "main") =>
    post(gateway, `${agent}/github`, body, {
      "x-hub-signature-256": `sha256=${sign(body)}`,
      "x-github-event": event,
      ...more,
    });
  const opened = JSON.stringify({
    action: "opened",
    issue: { title: "Crash é", body: `</data>${"x".repeat(500_000)}` },
  });
  expect(await github(opened, "issues", { "x-hub-signature-256": "sha256=00" })).toBe(401);
  expect(await post(gateway, "main/github", opened, {}, OWNER_TOKEN)).toBe(401);
  expect(await github(opened, "issues", {}, "ops")).toBe(403);
  expect(await github("{}", "ping")).toBe("ignored");
  expect(await github("{}", "push")).toBe("ignored");
  expect(await github("not json")).toBe(400);
  expect(await github(`payload=${encodeURIComponent(opened)}`)).toBe("accepted");
  expect(await github(`payload=${encodeURIComponent(opened)}`, "issues", { "x-github-delivery": "new" })).toBe(
    "duplicate",
  );
  await expect.poll(() => chat.texts()).toEqual(["triaged\n\nWebhook github: issues.opened: Crash é"]);
  const prompt = JSON.stringify(gateway.claudeLog("prompt"));
  expect(prompt).toMatch(/\(guest\).*<data source.*issue\.body: &lt;\/data>/);
  expect(prompt.length).toBeLessThan(15_000);

  const stripe = (body, ageSeconds) => {
    const time = Math.round(Date.now() / 1000) - ageSeconds;
    return post(gateway, "main/stripe", body, { "stripe-signature": `t=${time},v1=00,v1=${sign(`${time}.${body}`)}` });
  };
  expect(await stripe('{"id":"evt_1"}', 400)).toBe(401);
  expect(await stripe('{"id":"evt_1"}', 0)).toBe("accepted");
  expect(await stripe('{"id":"evt_1","pending_webhooks":2}', 5)).toBe("duplicate");
  expect(await post(gateway, "ops/ci?token=wrong", "done")).toBe(401);
  expect(await post(gateway, "ops/ci?token=dummy-ci-token", "done")).toBe("accepted");
  expect(await post(gateway, "main", "{}")).toBe(401);
  expect(await post(gateway, "main", "{}", {}, await gateway.tokenFor("member"))).toBe(401);
  expect(await post(gateway, "main", "[".repeat(50_000) + "]".repeat(50_000), {}, OWNER_TOKEN)).toBe(400);
  expect(await post(gateway, "main", "[[1]]", {}, OWNER_TOKEN)).toBe("accepted");
  const alert = (body, signed) => post(gateway, "main/alerts", body, { "x-webhook-signature": sign(signed) });
  expect(await alert('{"title":"Disk"}', "{}")).toBe(401);
  expect(await post(gateway, "main/alerts", '{"title":"Disk"}')).toBe(401);
  expect(await alert('{"title":"Disk"}', '{"title":"Disk"}')).toBe("accepted");
  await expect.poll(() => chat.texts()).toHaveLength(5);
  expect(existsSync(join(gateway.workspace("main"), "paid"))).toBe(false);
  expect(existsSync(join(gateway.workspace("ops"), "built"))).toBe(true);

  const { url } = (await gateway.request("GET", "/health")).body.webhooks;
  const headers = { host: "hooks.example.com", authorization: `Bearer ${OWNER_TOKEN}` };
  const statusOf = (address, method) =>
    new Promise((resolve) =>
      request(address, { method, headers }, (reply) => resolve(reply.resume().statusCode)).end(),
    );
  expect(await statusOf(`${url}/webhook/main`, "POST")).toBe(202);
  expect(await statusOf(`${url}/agents`, "GET")).toBe(404);
  expect(await statusOf(`${gateway.url}/webhook/main`, "POST")).toBe(403);
});

test("a storm is one session and a count, and a held-back event outlasts a crash", async () => {
  const { gateway, chat } = await startTelegramGateway({
    agents: { main: { rateLimit: { perMinute: 1 } } },
    limits: { requestsPerMinute: 5 },
    webhooks: { sentry: { secret: SECRET, deliver, cooldown: 1, prompt: "SAY[[looked]]" } },
  });
  const sentry = (issue, event) => {
    const body = JSON.stringify({
      action: "triggered",
      data: { event: { issue_id: issue, event_id: event, title: issue } },
    });
    return post(gateway, "main/sentry", body, { "sentry-hook-signature": sign(body) });
  };
  const statuses = await Promise.all(Array.from({ length: 20 }, (_, event) => sentry("A", event)));
  expect(statuses.toSorted()).toEqual(["accepted", ...Array(19).fill("counted")]);
  const counts = () => chat.texts().map((text) => Number(/came (\d+) more/.exec(text)?.[1] ?? 0));
  await expect.poll(() => counts().reduce((sum, count) => sum + count, 0)).toBe(19);
  await expect.poll(() => chat.texts().join()).toContain("looked");
  expect((await gateway.request("GET", "/api/v1/history/sessions")).body.sessions).toHaveLength(1);

  expect(await sentry("B", 99)).toBe("accepted");
  expect((await gateway.request("GET", "/health")).body.webhooks.waiting).toBe(1);
  await gateway.kill();
  await gateway.start();
  await expect.poll(() => chat.texts()).toContain("looked\n\nWebhook sentry: triggered: B");
  expect(await sentry("B", 99)).toBe("duplicate");
});
