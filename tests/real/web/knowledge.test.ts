import { expect, it } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { checkPage, openApp } from "./support.ts";

const button = (within, name) => within.getByRole("button", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });

it("Second Brain keeps both sides of a concurrent edit, and a draft through a reload", async () => {
  const gateway = await startGateway();
  const get = async (path) => (await gateway.request("GET", `/api/v1/${path}`)).body;
  const page = await openApp(gateway, "/second-brain", { expectedErrors: [/409/, /404.*brain/] });
  await page.getByText("Nothing here yet").waitFor();
  await button(page, "New entry").click();
  await field(page, "Title").fill("Deploys");
  await field(page, "Text").fill("Never on a Friday.");
  await field(page, "Tags").fill("ops, rules");
  await button(page, "Save").click();
  await button(page, "#ops").waitFor();
  await checkPage(page, "brain");

  await button(page, "Deploys").click();
  await field(page, "Text").fill("Only on a Monday.");
  const [{ id, version }] = (await get("brain")).facts;
  await gateway.request("PATCH", `/api/v1/brain/${id}`, { content: "Ask first.", version });
  await button(page, "Save").click();
  expect(await field(page, "Saved version").inputValue()).toBe("Ask first.");
  expect((await get(`brain/${id}`)).content).toBe("Ask first.");
  await checkPage(page, "brain-conflict");
  await button(page, "Keep my draft").click();
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await get(`brain/${id}`)).toMatchObject({ content: "Only on a Monday.", tags: ["ops", "rules"] });

  await button(page, "Deploys").click();
  await field(page, "Text").fill("Outlives its entry.");
  await gateway.request("DELETE", `/api/v1/brain/${id}`);
  await page.reload();
  await button(page, "Draft: Deploys").click();
  await page.getByText("deleted or moved meanwhile").waitFor();
  await button(page, "Save").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect((await get("brain")).facts).toMatchObject([{ title: "Deploys", content: "Outlives its entry." }]);

  await page.getByRole("tab", { name: "Memory" }).click();
  await field(page, "memory.md").fill("Mine.");
  await gateway.request("PUT", "/api/v1/memory", { content: "Theirs." });
  await page.reload();
  expect(await field(page, "Saved version").inputValue()).toBe("Theirs.");
  expect(await field(page, "memory.md").inputValue()).toBe("Mine.");
  expect(await button(page, "Save").isDisabled()).toBe(true);
  await checkPage(page, "memory-conflict");
  await field(page, "memory.md").fill("Theirs. Mine.");
  await button(page, "Keep my draft").click();
  await field(page, "memory.md").press("Control+s");
  await page.getByText("Unsaved draft").waitFor({ state: "detached" });
  expect((await get("memory")).content).toBe("Theirs. Mine.");

  await page.getByRole("tab", { name: "Persona" }).click();
  await field(page, "CLAUDE.md").fill("Be brief.");
  await button(page, "Save").click();
  await page.getByText("Unsaved draft").waitFor({ state: "detached" });
  expect((await get("persona")).content).toBe("Be brief.");

  await page.getByRole("tab", { name: "Skills" }).click();
  await button(page, "New skill").click();
  await field(page, "Name").fill("release");
  await field(page, "When to use it").fill("For: a release");
  await button(page, "Create").click();
  await field(page, "SKILL.md").waitFor();
  expect((await get("skills")).skills).toEqual([{ name: "release", description: "For: a release" }]);
});
