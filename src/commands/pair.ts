import type { Command } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { inlineCode } from "../core/markdown.ts";
import { ROLES } from "../core/principal.ts";
import type { Pipeline } from "../sessions/index.ts";

export function pairCommand({ pairing, strangers }: Pick<Pipeline, "pairing" | "strangers">): Command {
  return {
    name: "pair",
    usage: "[code] [member | guest | <user>]",
    summary: "List pairing requests, or let someone in",
    ownerOnly: true,
    run({ args, origin }) {
      const [code, as] = args.split(/\s+/);
      if (!code) {
        if (origin.group) throw new UserError("forbidden", "Pairing requests are listed only in a private chat.");
        const lines = pairing
          .list()
          .map((open) => `- ${[open.code, open.displayName, open.identity].map(inlineCode).join(" ")}`);
        return lines.join("\n") || "Nobody is waiting to pair.";
      }
      const role = ROLES.find((candidate) => candidate === as?.toLowerCase());
      const { identity, user } = strangers.approve(code, role ? { role } : { user: as });
      return `${inlineCode(identity)} is now the user ${inlineCode(user)}.`;
    },
  };
}
