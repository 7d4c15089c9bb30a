import { statSync } from "node:fs";
import { z } from "zod";
import { requireAgent } from "../config/config.ts";
import { UserError } from "../core/errors.ts";
import { chatOf } from "../core/turn.ts";
import type { Pipeline } from "../sessions/index.ts";
import { resolveSendable } from "../workspaces/sendable.ts";
import { defineTool } from "./toolbox.ts";

const MAX_FILE_BYTES = 100 * 2 ** 20;

type Parts = Pick<Pipeline, "store" | "config" | "homeFolder" | "attachments" | "outbox" | "activity" | "channels">;

export function sendFileTool({ store, config, homeFolder, attachments, outbox, activity, channels }: Parts) {
  return defineTool({
    name: "send_file",
    description: "Send a workspace file to the person you are talking to.",
    input: z.object({ path: z.string().min(1), caption: z.string().max(1000).optional() }),
    writes: false,
    async run(input, { turn }) {
      const address = chatOf(turn.origin);
      const { workspace } = requireAgent(config.current, turn.agent);
      const source = resolveSendable(input.path, { workspace, home: homeFolder });
      const maxBytes = Math.min(MAX_FILE_BYTES, (address && channels.find(address)?.traits.maxFileBytes) ?? Infinity);
      if (statSync(source).size > maxBytes) {
        throw new UserError("too_large", `Files sent here can be at most ${Math.floor(maxBytes / 2 ** 20)} MB.`);
      }

      const { id, name, path } = await attachments.copyIn(turn.sessionId, source);
      const caption = input.caption && config.redactor.hide(input.caption);
      store.transaction(() => {
        if (address) outbox.add(address, { type: "file", path, name, caption }, { turn });
        activity.record(turn, { type: "file", id, name, caption });
      });
      return address ? `Sent ${name}.` : `Shared ${name} at /api/v1/files/${id}.`;
    },
  });
}
