import type { PairingRequest } from "../../access/pairing.ts";
import type { Account } from "../../config/accounts.ts";
import { type Address, formatAddress, parseAddress } from "../../core/address.ts";
import type { InboundMessage } from "../../core/channel.ts";
import { inlineCode } from "../../core/markdown.ts";
import type { Role } from "../../core/principal.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Pipeline } from "../index.ts";

type Parts = Pick<Pipeline, "store" | "pairing" | "contacts" | "outbox" | "channels" | "log">;

/** The chat side of pairing. A stranger never gets a turn: only a code, once. */
export class Strangers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  meet({ policy }: Account, address: Address, message: InboundMessage): void {
    const { store, pairing, contacts, channels, log } = this.#parts;
    if (message.group || message.sender.isBot || message.pressed) return;
    // An account that is not running cannot say whether it must stay silent, so it does.
    const channel = channels.find(address);
    const mayAnswer = channel && !channel.traits.silentToStrangers;
    const identity = `${address.channel}:${message.sender.id}`;
    const stranger = {
      identity,
      displayName: clip(oneLine(message.sender.name), 60),
      address: formatAddress(address),
    };

    const owner = pairing.claimOwner(stranger, message.text);
    if (owner) {
      log.info({ identity, user: owner }, "Paired the first owner");
      contacts.remember(identity, address);
      this.#tell(address, "Paired: you are the owner. Send a message to start, or /help for the commands.");
    } else if (policy.dm === "pair" && mayAnswer) {
      store.transaction(() => {
        const request = pairing.request(stranger);
        if (request) this.#announce(request, address);
      });
    }
  }

  approve(code: string, as: { role?: Role; user?: string }): PairingRequest & { user: string } {
    const approved = this.#parts.pairing.approve(code, as);
    const address = parseAddress(approved.address);
    this.#parts.contacts.remember(approved.identity, address);
    this.#tell(address, "You are paired. Send a message to start, or /help for the commands.");
    return approved;
  }

  #announce({ code, identity, displayName }: PairingRequest, address: Address): void {
    const { pairing, contacts, outbox, log } = this.#parts;
    log.info({ identity }, `Someone asks to pair. To let them in, run: trunkline user approve ${code}`);
    const ifYours = pairing.ownerCode ? " If this is your own gateway, send the owner's code from its terminal." : "";
    this.#tell(
      address,
      `This bot is private. Your pairing code is ${inlineCode(code)}: an owner can approve it.${ifYours}`,
    );

    const markdown = `${inlineCode(displayName)} (${inlineCode(identity)}) asks to pair, with the code ${inlineCode(code)}.`;
    const buttons = [
      { label: "Add as member", command: `/pair ${code}` },
      { label: "Add as guest", command: `/pair ${code} guest` },
    ];
    const withoutButtons = `To let them in, send ${inlineCode(`/pair ${code}`)}.`;
    for (const owner of contacts.ofOwners()) outbox.add(owner, { type: "text", markdown, buttons, withoutButtons });
  }

  #tell(address: Address, markdown: string): void {
    this.#parts.outbox.add(address, { type: "text", markdown });
  }
}
