import { mayUseAgent, requireAgentAccess } from "../../access/users.ts";
import { type Account, listAccounts } from "../../config/accounts.ts";
import { requireAgent } from "../../config/config.ts";
import type { Address } from "../../core/address.ts";
import { settlesWithin } from "../../core/async.ts";
import type { InboundMessage } from "../../core/channel.ts";
import { withoutCode } from "../../core/markdown.ts";
import { lowerMode, type Principal } from "../../core/principal.ts";
import type { Origin, Session } from "../../core/turn.ts";
import { laneOf } from "../delivery/outbox.ts";
import type { Pipeline } from "../index.ts";

/** Not the tail of an email address, a path or a package's name. */
const MENTION = /(?<![\p{L}\p{N}_@/.-])@[\p{L}\p{N}_]+(?:[.-][\p{L}\p{N}_]+)*(?![\p{L}\p{N}_/])/gu;
const PROBE_TIMEOUT_MS = 3000;

type Handles = [handle: string, agent: string][];

const bare = (handle: string) => handle.replace(/^@/, "").toLowerCase();

function agentsNamed(text: string, handles: Handles): string[] {
  if (handles.length === 0 || !text.includes("@")) return [];
  const agents = new Map(handles.map(([handle, agent]) => [bare(handle), agent]));
  const mentions = withoutCode(text).replaceAll("\\_", "_").match(MENTION) ?? [];
  return [...new Set(mentions.flatMap((mention) => agents.get(bare(mention)) ?? []))];
}

/** Who answers, through which bot, and with what rights. */
export interface Seat {
  address: Address;
  session: Session;
  sender: Principal;
  /** The agent is speaking through another's bot. */
  isVisiting?: boolean;
}

type Parts = Pick<Pipeline, "config" | "channels" | "bindings">;

/** Which agents a text calls, and where each of them answers. */
export class Mentions {
  readonly #parts: Parts;
  /** The groups where one of our bots could not write when it was last called. */
  readonly #closed = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The platform itself tells a bot of a person's mention of its handle, so only configured names count here. */
  byPerson({ text, group, addressed }: InboundMessage, address: Address): string | undefined {
    if (text.startsWith("/") || (group && !addressed && this.callsAnotherBot(text, address))) return undefined;
    // "@coder_bot ask @reviewer" is for the coder, so after a bot's handle only the first word can pick another agent.
    const [firstWord = ""] = /^\s*@\S+/.exec(text) ?? [];
    return agentsNamed(group && addressed ? firstWord : text, this.#configured())[0];
  }

  byAgent(text: string, address: Address): string[] {
    return agentsNamed(text, [...this.#botHandles(address), ...this.#configured()]);
  }

  callsAnotherBot(text: string, address: Address): boolean {
    return agentsNamed(text, this.#botHandles(address, address.account)).length > 0;
  }

  /** Some platforms tell our bots of each other's messages, which the gateway has already routed. */
  isOwnBot({ isBot, id, name }: InboundMessage["sender"], address: Address): boolean {
    return Boolean(isBot) && this.#botHandles(address).some(([handle]) => [id, bare(name)].includes(bare(handle)));
  }

  /** What an agent should know of this chat: how to write here, and whom it can call. */
  instructionsFor({ address, session, sender }: Seat): string | undefined {
    const others = [...this.#configured(), ...this.#botHandles(address)]
      .filter(([, agent]) => agent !== session.agent && mayUseAgent(sender, agent))
      .map(([handle, agent]) => `@${bare(handle)} (${agent})`);
    const peers = others.length > 0 && `To have another agent answer next, mention it: ${others.join(", ")}.`;
    return [this.#parts.channels.find(address)?.traits.promptNote, peers].filter(Boolean).join("\n") || undefined;
  }

  /** Asks the platform whether these agents' own bots are in the group. It comes before `seat`, which cannot wait. */
  async lookForBots(agents: string[], here: Address): Promise<void> {
    const probes = agents.map(async (agent) => {
      const address = this.#ownBot(agent, here)?.address;
      const channel = address && this.#parts.channels.find(address);
      if (!address) return;
      const isClosed = !channel || (await (channel.probe ?? channel.typing)?.(address))?.status === "refused";
      if (isClosed) this.#closed.add(laneOf(address));
      else this.#closed.delete(laneOf(address));
    });
    await settlesWithin(Promise.all(probes), PROBE_TIMEOUT_MS);
  }

  /** In a group an agent answers as its own bot, if that is there. Otherwise it borrows this chat's for one turn. */
  seat(agentId: string, here: Seat, group: Origin["group"]): Seat {
    if (here.session.agent === agentId) return here;
    const own = group && this.#ownBot(agentId, here.address);
    const moves = own && !this.#closed.has(laneOf(own.address));
    const address = moves ? own.address : here.address;
    const session = moves ? this.#parts.bindings.sessionAt(own.account, address, { group }, here.sender) : here.session;
    if (session.agent === agentId) return { address, session, sender: here.sender };
    return { address, ...this.#borrow(agentId, session, here.sender), isVisiting: true };
  }

  /** Outside a chat app, a message that begins with an agent's id or name goes to that agent for one turn. */
  direct(text: string, session: Session, sender: Principal): Pick<Seat, "session" | "sender"> {
    const [firstWord = ""] = /^\s*@\S+/.exec(text) ?? [];
    const ids = [...this.#parts.config.current.agents.keys()].map((id): Handles[number] => [id, id]);
    const [agentId = session.agent] = agentsNamed(firstWord, [...ids, ...this.#configured()]);
    if (agentId === session.agent) return { session, sender };
    requireAgentAccess(sender, agentId);
    return this.#borrow(agentId, session, sender);
  }

  #borrow(agentId: string, session: Session, sender: Principal): Pick<Seat, "session" | "sender"> {
    // A mode that was raised for the session's own agent does not pass to a visitor.
    const maxMode = lowerMode(sender.maxMode, requireAgent(this.#parts.config.current, agentId).mode);
    return { session: { ...session, agent: agentId, runtime: null, model: null }, sender: { ...sender, maxMode } };
  }

  /** Undefined too where that is the bot that we are speaking through. */
  #ownBot(agentId: string, here: Address) {
    const account = this.#accounts(here).find(({ agent, policy }) => agent === agentId && policy.group !== "off");
    return account && account.id !== here.account ? { account, address: { ...here, account: account.id } } : undefined;
  }

  #accounts({ channel }: Address): (Account & { agent: string })[] {
    const config = this.#parts.config.current;
    return listAccounts(config)
      .filter((account) => account.channel === channel)
      .map((account) => ({ ...account, agent: account.agent ?? config.defaultAgent }));
  }

  #configured(): Handles {
    const agents = [...this.#parts.config.current.agents.values()];
    return agents.flatMap(({ id, mentions }): Handles => mentions.map((handle) => [handle, id]));
  }

  #botHandles(address: Address, except?: string): Handles {
    return this.#accounts(address).flatMap(({ channel, id, agent }): Handles => {
      const handle = this.#parts.channels.find({ channel, account: id })?.health().handle;
      return handle && id !== except ? [[handle, agent]] : [];
    });
  }
}
