import { text as readText } from "node:stream/consumers";
import { locateHome } from "../../config/home.ts";
import { checked } from "../../config/problems.ts";
import { keepSecret } from "../../config/save-secret.ts";
import { peerSchema } from "../../config/schema/mesh.ts";
import { UserError } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { linkTo, type PeerStatus } from "../../mesh/peers.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { callGateway } from "../connect.ts";
import { print, printList } from "../output.ts";

const indexOf = (name: string) =>
  readConfig().mesh.peers.findIndex((peer) => peer.name.toLowerCase() === name.toLowerCase());

export async function add(name: string, url: string, options: { token?: string; user?: string[] }): Promise<void> {
  const token = (options.token === "-" ? await readText(process.stdin) : options.token)?.trim();
  if (token && !/^[\w.~+/=:|-]+$/.test(token)) throw new UserError("invalid", "That is not a bearer token.");
  const peer = checked(peerSchema, { name, url, token, users: options.user });
  if (indexOf(name) !== -1) throw new UserError("conflict", `There is a peer "${name}" already. Remove it first.`);
  const agents = await (await linkTo(peer)).verify();
  const reference = token && keepSecret(locateHome(), ["mesh", name.toLowerCase(), "token"], token);
  saveConfig([{ path: ["mesh", "peers", -1], value: { name, url, token: reference, users: options.user } }]);
  print(`Added the peer ${name}, which shares: ${agents.join(", ") || "no agents"}.`);
}

export async function list({ json }: { json?: boolean }): Promise<void> {
  const peers = await callGateway<(PeerStatus & { tasks: unknown[] })[]>("GET", "/mesh");
  printList(peers, json, ({ name, url, healthy, agents, problem, tasks }) => {
    return [name, url, healthy ? "up" : "down", plural(tasks.length, "open task"), problem ?? agents.join(", ")];
  });
}

export function remove(name: string): void {
  const index = indexOf(name);
  if (index === -1) throw new UserError("not_found", `There is no peer "${name}".`);
  saveConfig([{ path: ["mesh", "peers", index], value: undefined }]);
  print(`Removed the peer ${name}. Its token is still in .env, and valid until its owner revokes it.`);
}
