import { expect, it } from "vitest";
import { onApi } from "../../knowledge/support.ts";
import { startGateway } from "../../support/gateway.ts";
import { button, checkPage, field, openApp } from "./support.ts";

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
  // A refresh may show the conflict before the save does, and that disables the button.
  await field(page, "Text").press("Control+s");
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

it("Wiki compiles a conversation into an article, which is found, shared and deleted", async () => {
  const { config } = await onApi();
  const gateway = await startGateway({ ...config, users: { boss: { role: "owner" }, ana: {} } });
  await gateway.execute('SAY[[<article title="Retries">Wait **twice** as long.</article>]]');
  const page = await openApp(gateway, "/second-brain/wiki", { expectedErrors: [/404.*wiki/] });
  await page.getByText("Nothing here yet").waitFor();
  await button(page, "Compile now").click();
  await button(page, "Retries").waitFor();
  await checkPage(page, "wiki");

  await field(page, "Search").fill("heron");
  await page.getByText("Nothing matches").waitFor();
  await field(page, "Search").fill("twice");
  await button(page, "Retries").click();
  await page.getByText(/^Sources: .*archive/).waitFor();
  await field(page, "Preview").check();
  await page.getByRole("dialog").locator("strong", { hasText: "twice" }).waitFor();
  await field(page, "Who can read it").selectOption("public");
  await checkPage(page, "wiki-article");
  await button(page, "Save").click();
  await page.getByText("public", { exact: true }).waitFor();

  const members = await openApp(gateway, "/second-brain/wiki", { user: "ana" });
  await button(members, "Retries").waitFor();
  expect(await members.getByRole("button", { name: /Compile|Delete/ }).count()).toBe(0);

  await button(page, "Delete Retries").click();
  await button(page, "Delete").click();
  await page.getByText("Nothing matches").waitFor();
});
