import { expect, test } from "vitest";
import { Redactor } from "../config/secrets.ts";
import { restoreSecrets } from "./restore-secrets.ts";

const redactor = new Redactor();
redactor.add(["first-secret", "second-secret"]);
const stored = "Intro\nkey: first-secret\nkey: second-secret\n";

test("an edit around hidden secrets keeps them, and one that removes them does so", () => {
  expect(restoreSecrets(redactor, `New\n${redactor.hide(stored)}`, stored)).toBe(`New\n${stored}`);
  expect(restoreSecrets(redactor, "Intro\n", stored)).toBe("Intro\n");
  expect(restoreSecrets(redactor, "It says [hidden].", "Intro")).toBe("It says [hidden].");
});

test.each(["Intro\nKEY: [hidden]\nkey: [hidden]\n", "Intro\nkey: [hidden]\n"])("refuses to guess for %j", (edited) => {
  expect(() => restoreSecrets(redactor, edited, stored)).toThrow("Line 2 hides a secret");
});
