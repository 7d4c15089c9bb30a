import { expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { startTelegramGateway } from "../support/telegram-gateway.ts";

const stranger = { token: null };

test("the app's files are public, compressed, cached and outside the rate limit", async () => {
  const gateway = await startGateway({ limits: { requestsPerMinute: 1 } });
  const get = (path, headers) => gateway.request("GET", path, undefined, { ...stranger, headers });
  const page = await get("/ui/chat/some.session");
  expect(page.headers.get("content-security-policy")).toMatch(/default-src 'none'; script-src 'self';/);
  const [script] = page.body.match(/\/ui\/assets\/[\w-]+\.js/);
  const plain = await get(script, { "accept-encoding": "identity" });
  expect(plain.headers.get("cache-control")).toContain("immutable");
  for (const encoding of ["br", "gzip"]) {
    const { headers, body } = await get(script, { "accept-encoding": encoding });
    expect(headers.get("content-encoding")).toBe(encoding);
    expect(body === plain.body).toBe(true);
  }
  expect((await get("/ui/assets/gone.js")).status).toBe(404);
  expect((await get("/ui/..%2Ftrunkline.js")).headers.get("content-type")).toContain("text/html");
  expect([(await get("/health")).status, (await get("/health")).status]).toEqual([200, 429]);
});

test("sign-in codes tell nothing of who exists, and work once", async () => {
  const { gateway, chat } = await startTelegramGateway();
  const post = async (path, body) => {
    const reply = await gateway.request("POST", `/api/v1/auth/${path}`, body, stranger);
    return { status: reply.status, body: reply.body, cookie: reply.headers.get("set-cookie") };
  };
  expect(await post("codes", { user: "owner" })).toEqual(await post("codes", { user: "nobody" }));
  await expect.poll(() => chat.texts().join()).toMatch(/\d{6}/);
  const [code] = chat.texts().join().match(/\d{6}/);
  const refusal = await post("codes/verify", { user: "nobody", code });
  expect(refusal.status).toBe(401);
  expect(await post("codes/verify", { user: "owner", code: "wrong" })).toEqual(refusal);
  expect((await post("codes/verify", { user: "owner", code })).cookie).toContain("HttpOnly");
  expect(await post("codes/verify", { user: "owner", code })).toEqual(refusal);
});

test("a leading @agent answers one message, for those who may use that agent", async () => {
  const gateway = await startGateway({ agents: { coder: {}, reviewer: {} }, users: { member: {} } });
  expect((await gateway.execute("@reviewer hello")).agent).toBe("reviewer");
  expect((await gateway.execute("hello @reviewer")).agent).toBe("coder");
  const token = await gateway.tokenFor("member");
  expect((await gateway.execute("@reviewer hello", "theirs", { token })).error.code).toBe("forbidden");
});
