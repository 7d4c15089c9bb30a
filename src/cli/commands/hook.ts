import { UserError } from "../../core/errors.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { print, printList } from "../output.ts";

export function add(
  agent: string | undefined,
  { name, timeout, ...hook }: { event: string; name?: string; timeout?: string },
): void {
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
