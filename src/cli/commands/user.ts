// Users live in the config file, so these commands need no gateway. A running one follows the save.
import { userWithIdentity } from "../../access/users.ts";
import type { Config } from "../../config/config.ts";
import { changesUnder, unusedName } from "../../config/edit.ts";
import { asIdentity } from "../../config/schema/users.ts";
import { UserError } from "../../core/errors.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { print, printList, programName } from "../output.ts";
import { checkNewName } from "../prompts.ts";

interface AddOptions {
  role?: string;
  id?: string[];
  agent?: string[];
  pinAgent?: string;
  pinRuntime?: string;
  pinModel?: string;
  maxMode?: string;
  trusted?: boolean;
}

function findUser(config: Config, nameOrIdentity: string): string | undefined {
  return config.users.has(nameOrIdentity) ? nameOrIdentity : userWithIdentity(config, asIdentity(nameOrIdentity));
}

function requireUser(nameOrIdentity: string): string {
  const name = findUser(readConfig(), nameOrIdentity);
  if (name) return name;
  throw new UserError("not_found", `There is no user "${nameOrIdentity}". See \`${programName()} user list\`.`);
}

export function add(name: string, options: AddOptions): void {
  checkNewName(name, "a user");
  const existing = readConfig().users.get(name);
  const { role = existing ? undefined : "member", id, agent, maxMode, trusted } = options;
  const ids = id && [...new Set([...(existing?.ids ?? []), ...id.map(asIdentity)])];
  const pin = { agent: options.pinAgent, runtime: options.pinRuntime, model: options.pinModel };
  saveConfig([
    ...changesUnder(["users", name], { role, ids, agents: agent, maxMode, trusted }),
    ...changesUnder(["users", name, "pin"], pin),
  ]);
  print(existing ? `Updated ${name}.` : `Added ${name} as ${role}.`);
}

export function list({ json }: { json?: boolean }): void {
  const users = [...readConfig().users].map(([name, user]) => ({ name, ...user }));
  printList(users, json, ({ name, role, ids, blocked, trusted, pin = {} }) => {
    const pins = Object.entries(pin).map(([what, value]) => `pinned to ${what} ${value}`);
    const remarks = [blocked && "blocked", trusted && "trusted", ...pins];
    return [name, role, ids.join(", "), remarks.filter(Boolean).join(", ")];
  });
}

export function remove(nameOrIdentity: string): void {
  const name = requireUser(nameOrIdentity);
  saveConfig([{ path: ["users", name], value: undefined }]);
  print(`Removed ${name}.`);
}

/** A stranger is listed as a blocked guest, under a name made from the identity. */
function blockStranger(config: Config, identity: string): void {
  const stem = `blocked-${identity.replace(/[^\w-]/g, "-")}`.slice(0, 56);
  const name = unusedName(stem, (taken) => config.users.has(taken));
  saveConfig([{ path: ["users", name], value: { role: "guest", ids: [identity], blocked: true } }]);
  print(`Blocked ${identity}, listed as ${name}.`);
}

export function block(nameOrIdentity: string): void {
  const config = readConfig();
  if (nameOrIdentity.includes(":") && !findUser(config, nameOrIdentity)) {
    blockStranger(config, asIdentity(nameOrIdentity));
    return;
  }
  const name = requireUser(nameOrIdentity);
  saveConfig([{ path: ["users", name, "blocked"], value: true }]);
  print(`Blocked ${name}.`);
}

export function unblock(nameOrIdentity: string): void {
  const name = requireUser(nameOrIdentity);
  // Someone who was listed only to be blocked becomes a stranger again, not a guest.
  const wasStranger = name.startsWith("blocked-");
  saveConfig([
    wasStranger ? { path: ["users", name], value: undefined } : { path: ["users", name, "blocked"], value: false },
  ]);
  print(`Unblocked ${nameOrIdentity}.`);
}
