import { z } from "zod";
import { mayUseAgent } from "../../access/users.ts";
import { UserError } from "../../core/errors.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { maySee } from "../../sessions/scope.ts";
import type { Change } from "../../workspaces/checkpoints/changes.ts";
import type { Checkpoints } from "../../workspaces/checkpoints/checkpoints.ts";
import { type Route, route } from "../route.ts";

const lineSchema = z.object({
  kind: z.enum(["context", "added", "removed"]),
  text: z.string(),
  old: z.number().optional().describe("Its number before the turn."),
  new: z.number().optional().describe("Its number after the turn."),
});
const hunkSchema = z.object({ header: z.string(), lines: z.array(lineSchema) });
export const diffSchema = z.object({
  turn_id: z.string(),
  undone: z.boolean(),
  uncovered: z.array(z.string()).describe("What changed and cannot be shown or taken back."),
  files: z.array(
    z.object({
      path: z.string(),
      status: z.enum(["added", "modified", "deleted"]),
      added: z.number(),
      removed: z.number(),
      hidden: z.enum(["secret", "binary", "large"]).optional().describe("Why it has no hunks."),
      hunks: z.array(hunkSchema),
    }),
  ),
});

function parseHunks(unified: string): z.input<typeof hunkSchema>[] {
  const hunks: z.input<typeof hunkSchema>[] = [];
  let oldNumber = 0;
  let newNumber = 0;
  for (const line of unified.split("\n")) {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (start) {
      [oldNumber, newNumber] = [Number(start[1]), Number(start[2])];
      hunks.push({ header: line, lines: [] });
    }
    const lines = hunks.at(-1)?.lines;
    const text = line.slice(1);
    if (line[0] === "+") lines?.push({ kind: "added", text, new: newNumber++ });
    if (line[0] === "-") lines?.push({ kind: "removed", text, old: oldNumber++ });
    if (line[0] === " ") lines?.push({ kind: "context", text, old: oldNumber++, new: newNumber++ });
  }
  return hunks;
}

function statusOf({ before, after }: Change) {
  if (!before) return "added" as const;
  return after ? ("modified" as const) : ("deleted" as const);
}

export function diffRoute({ sessions, redactor, checkpoints }: Pipeline & { checkpoints: Checkpoints }): Route {
  return route("GET /api/v1/turns/:id/diff", {
    summary: "What a turn changed, file by file and line by line",
    access: "user",
    reply: diffSchema,
    async handle({ principal, param }) {
      await checkpoints.recover();
      const checkpoint = checkpoints.records.get(param("id"));
      const scope = checkpoint && sessions.get(checkpoint.sessionId)?.scope;
      if (!checkpoint?.after || !scope || !maySee(principal, scope) || !mayUseAgent(principal, checkpoint.agent)) {
        throw new UserError("not_found", "No changes are recorded for that turn.");
      }
      const files = (await checkpoints.patches(checkpoint)).map((patch) => {
        const { path, added, removed, hidden } = patch;
        return { path, status: statusOf(patch), added, removed, hidden, hunks: parseHunks(redactor.hide(patch.hunks)) };
      });
      return { turn_id: checkpoint.turnId, undone: checkpoint.isUndone, uncovered: checkpoint.uncovered, files };
    },
  });
}
