import { unusedName } from "../../config/edit.ts";
import { literal } from "../../config/expand.ts";
import { HOOK_EVENTS } from "../../config/schema/schedule.ts";
import { UserError } from "../../core/errors.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { print, printList } from "../output.ts";
import { answer, checkNewName } from "../prompts.ts";

type AddOptions = Partial<Record<"event" | "matcher" | "prompt" | "command" | "url" | "name", string>>;

async function askAction(event: string, { prompt, command, url }: AddOptions): Promise<AddOptions> {
  if (prompt || command || url) return {};
  if (event === "startup" || event === "shutdown") {
    return { prompt: await answer(undefined, { flag: "--prompt", message: "What should the agent be asked?" }) };
  }
  const action = await answer(undefined, { flag: "--command or --url", message: "Which command, or which URL?" });
  return /^https?:/.test(action) ? { url: action } : { command: action };
}

export async function add(agent: string | undefined, { name, ...flags }: AddOptions): Promise<void> {
  const choices = HOOK_EVENTS.map((value) => ({ value }));
  const event = await answer(flags.event, { flag: "--event", message: "When should it run?", choices });
  const hook = { event, ...flags, ...(await askAction(event, flags)) };
  const { hooks } = readConfig();
  const stem = [agent, hook.event.replace(".", "-")].filter(Boolean).join("-");
  const id = name ?? unusedName(stem, (taken) => Object.hasOwn(hooks, taken));
  checkNewName(id, "a hook", Object.keys(hooks));
  const { prompt, command } = hook;
  const texts = { prompt: prompt && literal(prompt), command: command && literal(command) };
  saveConfig([{ path: ["hooks", id], value: { ...hook, ...texts, agent } }]);
  print(`Added the hook ${id}.`);
}

export function list({ json }: { json?: boolean }): void {
  // A hook's URL is often its own secret.
  const hooks = Object.entries(readConfig().hooks).map(([id, { url, ...hook }]) => ({
    id,
    ...hook,
    host: url && new URL(url).host,
  }));
  printList(hooks, json, ({ id, event, agent = "", matcher = "", prompt, command, host }) => {
    return [id, event, agent, matcher, prompt ?? command ?? `POST to ${host}`];
  });
}

export function remove(id: string): void {
  if (!Object.hasOwn(readConfig().hooks, id)) throw new UserError("not_found", `There is no hook "${id}".`);
  saveConfig([{ path: ["hooks", id], value: undefined }]);
  print(`Removed the hook ${id}.`);
}
