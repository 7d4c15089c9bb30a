import { resolvePath } from "../../config/config.ts";
import { phoneDigits } from "../../config/schema/whatsapp.ts";
import { readTextFile } from "../../core/files.ts";
import { at, type Data, entries, list, object, text, texts } from "../read.ts";
import { addPairing } from "../whatsapp.ts";
import { type OpenClaw, secretOf } from "./state.ts";

const CHANNELS = ["telegram", "discord", "slack", "whatsapp"];
const TOKEN_KEYS = ["botToken", "token", "tokenFile", "appToken"];

/** A word that is not known must not let more people in. */
function dmPolicyOf(account: Data): string {
  const policy = text(account.dmPolicy, at(account.dm, "policy"))?.toLowerCase() ?? "pairing";
  return ["pairing", "open", "disabled"].includes(policy) ? policy : "allowlist";
}

function idOf(channel: string, entry: string): string {
  const id = entry.replace(/^(telegram|tg|discord|slack|whatsapp|user):/i, "").replace(/^<@!?(\w+)>$/, "$1");
  return channel === "whatsapp" ? phoneDigits(id) : id;
}

/** A named account inherits all but tokens from its channel. */
function accountsOf(state: OpenClaw, channel: string, { accounts, ...root }: Data): [string, Data][] {
  const main = { ...root, ...object(at(accounts, "default")) };
  const inherited = Object.entries(channel === "whatsapp" ? main : root).filter(([key]) => !TOKEN_KEYS.includes(key));
  const named = entries(accounts)
    .filter(([name]) => name !== "default")
    .map(([name, own]): [string, Data] => [name, { ...Object.fromEntries(inherited), ...own }]);
  const variable = (kind: string) => state.variables[`${channel.toUpperCase()}_${kind}_TOKEN`];
  const hasMain = named.length === 0 || variable("BOT") || TOKEN_KEYS.some((key) => main[key]);
  const fromEnv = { botToken: variable("BOT"), appToken: variable("APP") };
  return hasMain ? [["default", { ...fromEnv, ...main }], ...named] : named;
}

function boundAgent({ plan, config }: OpenClaw, channel: string, account: string): string | undefined {
  const whole = list(config.bindings).filter((binding) => {
    const { channel: its, accountId: _accountId, ...narrower } = object(at(binding, "match"));
    return its === channel && Object.keys(narrower).length === 0;
  });
  const boundTo = (name: string) => whole.find((one) => (text(at(one, "match", "accountId")) ?? "default") === name);
  return plan.agentIfNamed(at(boundTo(account) ?? boundTo("*"), "agentId"));
}

function sendersOf({ plan, config, rows }: OpenClaw, channel: string, name: string, account: Data): string[] {
  const policy = dmPolicyOf(account);
  const stored = (rows.channel_pairing_allow_entries ?? [])
    .filter((row) => row.channel_key === channel && row.account_id === name)
    .map((row) => row.entry);
  const files = [`${channel}-${name}`, ...(name === "default" ? [channel] : [])];
  const older = files.flatMap((file) => list(at(plan.read(`credentials/${file}-allowFrom.json`), "allowFrom")));
  const listed = texts(account.allowFrom ?? at(account.dm, "allowFrom")).flatMap((entry) => {
    const group = /^accessGroup:(.+)/.exec(entry)?.[1];
    const members = group ? texts(at(config, "accessGroups", group, "members", channel)) : [];
    return members.length > 0 ? members : entry;
  });
  if (policy === "open" || listed.includes("*")) plan.noteOpenDoor(channel);
  if (policy === "disabled" || account.enabled === false) return [];
  const senders = [...listed, ...(policy === "allowlist" ? [] : texts([...stored, ...older]))];
  return senders.filter((entry) => entry !== "*").map((entry) => idOf(channel, entry));
}

/** One policy covers a channel's bots, so the strictest counts. There, groups and their senders had lists of their own. */
function policyOf({ plan }: OpenClaw, channel: string, accounts: Data[]): Data {
  const policies = accounts.map(dmPolicyOf);
  const strangers = policies.includes("allowlist") ? "allowlist" : "pair";
  const dm = policies.includes("disabled") ? "off" : strangers;
  if (accounts.every(({ groupPolicy }) => groupPolicy === "open")) return { dm, group: "mention-required" };
  if (plan.destination.isTaken(["channels", channel])) return { dm, group: "off" };
  const grant = `Set channels.${channel}.policy.group to "mention-required" to serve listed users in any group.`;
  plan.tighten(`Groups on ${channel} are off, since there is no list of allowed groups here.`, grant);
  return { dm, group: "off" };
}

function tokensOf(state: OpenClaw, channel: string, account: Data): Data {
  const { plan } = state;
  const file = text(account.tokenFile);
  const written = file ? readTextFile(resolvePath(plan.folder, file)) : (account.token ?? account.botToken);
  const token = secretOf(state, written);
  if (!token) throw new Error(`It has no token. Run \`trunkline channel add ${channel}\`.`);
  const appToken = channel === "slack" ? secretOf(state, account.appToken) : undefined;
  return { token, appToken };
}

function addChannel(state: OpenClaw, channel: string, settings: Data, defaultAgent: string, owners: string[]): void {
  const { plan } = state;
  const reached: [string, string][] = [];
  const accounts = accountsOf(state, channel, settings);
  const policy = policyOf(state, channel, Object.values(Object.fromEntries(accounts)));
  if (channel !== "whatsapp") plan.set(`channels.${channel}`, { policy });
  for (const [index, [name, own]] of accounts.entries()) {
    plan.attempt(`The ${channel} bot ${name}`, () => {
      const account: Data = settings.enabled === false ? { ...own, enabled: false } : own;
      const agent = boundAgent(state, channel, name) ?? defaultAgent;
      if (channel === "whatsapp" && index > 0) throw new Error("A gateway links one WhatsApp number.");
      const senders = sendersOf(state, channel, name, account);
      for (const id of senders.filter((sender) => !owners.includes(`${channel}:${sender}`))) {
        reached.push([id, peerAgent(state, channel, id) ?? agent]);
      }
      if (channel !== "whatsapp") {
        const bot = { ...tokensOf(state, channel, account), agent };
        return plan.addBot(channel, name, bot, account.enabled !== false, policy);
      }
      const routes = senders.filter((id) => /^\d{7,15}$/.test(id)).map((contact) => ({ contact }));
      plan.set("channels.whatsapp", { enabled: false, agent, policy, routes }, account.enabled !== false);
      addPairing(plan, resolvePath(plan.folder, text(account.authDir) ?? `credentials/whatsapp/${name}`));
    });
  }
  plan.addMembers(channel, reached);
}

/** Someone whose private chat was bound to an agent reached no other. */
function peerAgent({ plan, config }: OpenClaw, channel: string, id: string): string | undefined {
  const binding = list(config.bindings).find((one) => {
    const peer = text(at(one, "match", "peer", "id"));
    return at(one, "match", "channel") === channel && peer && idOf(channel, peer) === id;
  });
  return plan.agentIfNamed(at(binding, "agentId"));
}

/** Returns their identities. */
function addOwners({ plan, config }: OpenClaw): string[] {
  return texts(at(config, "commands", "ownerAllowFrom")).flatMap((owner) => {
    const [channel = ""] = owner.split(":");
    if (!CHANNELS.includes(channel)) {
      plan.leave(`The owner ${owner}`, "It names no channel that was imported.");
      return [];
    }
    const id = idOf(channel, owner.slice(channel.length + 1));
    plan.addUser(channel, id, { role: "owner" });
    return `${channel}:${id}`;
  });
}

export function addChannels(state: OpenClaw, defaultAgent: string): void {
  const { plan, config } = state;
  const owners = addOwners(state);
  for (const [channel, settings] of entries(config.channels)) {
    if (CHANNELS.includes(channel)) addChannel(state, channel, settings, defaultAgent, owners);
    else if (channel !== "defaults") plan.leave(`The channel ${channel}`, "It is not one that can be imported.");
  }
  for (const binding of list(config.bindings)) {
    const { channel, peer, guildId, teamId } = object(at(binding, "match"));
    const place = text(guildId, teamId, /^(direct|dm)$/.test(String(at(peer, "kind"))) ? undefined : at(peer, "id"));
    if (place) plan.leave(`The binding of ${channel}:${place}`, `List its chats in the "chats" of the agent.`);
  }
}
