// Commands that redirect a turn, or put one off.
import type { Command } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { describeWhen } from "../sessions/failover/failover.ts";
import type { Postponed } from "../sessions/failover/postponed.ts";
import type { Pipeline } from "../sessions/index.ts";
import { steer } from "../sessions/steering.ts";

export function continuityCommands(parts: Pipeline, postponed: Postponed): Command[] {
  return [
    {
      name: "steer",
      usage: "<text>",
      summary: "Redirect the running turn",
      async run(call) {
        if (!call.args) throw new UserError("invalid", "Say what should change: `/steer <text>`.");
        if ((await steer(parts, call)) === "joined") return "Passed on to the running turn.";
        // In a chat, the interrupted turn says so itself.
        return call.origin.address ? "" : "The turn was interrupted, and goes on with this in a new one.";
      },
    },
    {
      name: "later",
      usage: "[off]",
      summary: "Continue when the usage limit resets",
      repeatable: true,
      run(call) {
        if (call.args.toLowerCase() === "off") {
          postponed.remove(call);
          return "It will not continue by itself.";
        }
        const when = describeWhen(parts.config, postponed.add(call));
        return `It will continue at ${when}, unless you write first or send \`/later off\`.`;
      },
    },
  ];
}
