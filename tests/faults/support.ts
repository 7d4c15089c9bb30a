import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { findProcess } from "../../src/runtimes/process/table.ts";

export const YOLO = { agents: { main: { mode: "yolo" } } };

/** A command that runs until the test creates this file in the workspace. */
export const waitFor = (file) => `until test -e ${file}; do sleep 0.05; done`;
export const sendFile = (path) => `CALL[[send_file ${JSON.stringify({ path })}]]`;
export const isAlive = (pid) => findProcess(Number(pid)) !== undefined;
export const prompts = (gateway) => gateway.claudeLog("prompt").map(({ prompt }) => prompt);
export const health = async (gateway) => (await gateway.request("GET", "/health")).body;

export function linesOf(gateway, file) {
  const path = join(gateway.workspace(), file);
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
}

/** Waits until some message in the chat holds the text. */
export function sees(chat, text) {
  return expect.poll(() => chat.texts().join("\n")).toContain(text);
}

/** Sends the text, and waits for a new message that holds the reply. */
export function exchange(chat, text, reply) {
  const { message } = chat.say(text);
  const later = () => chat.messages().filter(({ id }) => id > message.message_id);
  return sees({ texts: () => later().map((one) => one.text) }, reply);
}

/** Waits for a message with this button. */
export async function cardIn(chat, label = "Allow once") {
  const find = () => chat.messages().findLast(({ buttons }) => buttons.some((button) => button.label === label));
  await expect.poll(find).toBeDefined();
  return find();
}
