import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { as, getter, submit, USERS } from "./support.ts";

const HISTORY = "/api/v1/history/sessions";

test("a conversation is renamed and deleted by its user, with every copy, and its id stays theirs", async () => {
  const gateway = await startGateway({ users: USERS });
  const [ana, ben] = [await as(gateway, "ana"), await as(gateway, "ben")];
  const get = getter(gateway, ana);
  const statusOf = async (method, body, who) => (await gateway.request(method, `${HISTORY}/plans`, body, who)).status;
  const textsIn = (folder) =>
    readdirSync(join(gateway.home, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
      .join();

  await gateway.execute("SAY[[the heron]]", "plans", ana);
  expect((await gateway.execute("SAY[[<think>Hm.</think> the stork]]", "other", ana)).response).toBe("the stork");
  const file = (await gateway.request("POST", "/api/v1/sessions/plans/files?name=a.txt", "heron", ana)).body;
  expect(await statusOf("PATCH", { title: "Heron\nplans" }, ana)).toBe(200);
  expect((await get(`${HISTORY}?q=heron`)).sessions).toMatchObject([{ title: "Heron plans" }]);
  expect([await statusOf("PATCH", { title: "Mine" }, ben), await statusOf("DELETE", undefined, ben)]).toEqual([
    404, 404,
  ]);

  const hanging = await submit(gateway, "plans", "HANG[[]]", ana);
  expect(await statusOf("DELETE", undefined, ana)).toBe(409);
  await gateway.request("POST", `/api/v1/turns/${hanging}/cancel`, {}, ana);
  await expect.poll(() => statusOf("DELETE", undefined, ana)).toBe(200);

  expect((await get(HISTORY)).sessions).toMatchObject([{ session_id: "other" }]);
  expect((await get(`${HISTORY}?q=heron`)).sessions).toEqual([]);
  expect(JSON.stringify(await get("/api/v1/activity"))).not.toContain("heron");
  expect((await gateway.request("GET", file.url, undefined, ana)).status).toBe(404);
  expect(textsIn("attachments")).toBe("");
  expect(textsIn("knowledge")).toContain("stork");
  expect(textsIn("knowledge")).not.toContain("heron");

  expect((await gateway.request("POST", "/api/v1/sessions/create", { session_id: "plans" }, ben)).status).toBe(409);
  expect((await gateway.execute("RECALL[[heron]]", "plans", ana)).response).toBe("FORGOTTEN");
  expect((await get(HISTORY)).sessions).toMatchObject([{ session_id: "plans" }, { session_id: "other" }]);
});
