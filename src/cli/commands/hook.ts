import { HOOK_EVENTS } from "../../config/schema/schedule.ts";
import { UserError } from "../../core/errors.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { print, printList } from "../output.ts";
import { answer } from "../prompts.ts";

type AddOptions = Partial<Record<"event" | "matcher" | "prompt" | "command" | "url" | "name" | "timeout", string>>;

async function askAction(event: string, { prompt, command, url }: AddOptions): Promise<AddOptions> {
  if (prompt || command || url) return {};
  if (event === "startup" || event === "shutdown") {
    return { prompt: await answer(undefined, { flag: "--prompt", message: "What should the agent be asked?" }) };
  }
  const action = await answer(undefined, { flag: "--command or --url", message: "Which command, or which URL?" });
  return /^https?:/.test(action) ? { url: action } : { command: action };
}

export async function add(agent: string | undefined, { name, timeout, ...flags }: AddOptions): Promise<void> {
  const choices = HOOK_EVENTS.map((value) => ({ value }));
  const event = await answer(flags.event, { flag: "--event", message: "When should it run?", choices });
  const hook = { event, ...flags, ...(await askAction(event, flags)) };
  const { hooks } = readConfig();
  const stem = [agent, hook.event.replace(".", "-")].filter(Boolean).join("-");
  let id = name ?? stem;
  for (let suffix = 2; !name && Object.hasOwn(hooks, id); suffix++) id = `${stem}-${suffix}`;
  if (Object.hasOwn(hooks, id)) throw new UserError("conflict", `There is a hook "${id}" already. Remove it first.`);
  saveConfig([
    { path: ["hooks", id], value: { ...hook, agent, timeout: timeout === undefined ? undefined : Number(timeout) } },
  ]);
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
