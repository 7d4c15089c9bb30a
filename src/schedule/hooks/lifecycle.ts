import { settlesWithin } from "../../core/async.ts";
import type { Turn } from "../../core/turn.ts";
import type { Knowledge } from "../../knowledge/index.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { type AsideParts, ownersErrand, startAside } from "../aside.ts";
import { readWorkspaceFiles } from "../workspace-files.ts";

const DEFAULT_SECONDS = { startup: 1800, shutdown: 30 };

type LifecycleEvent = keyof typeof DEFAULT_SECONDS;
type Parts = AsideParts & Pick<Pipeline, "executor" | "log"> & { knowledge: Knowledge };

interface Instruction {
  id: string;
  source: "config" | "file";
  event: LifecycleEvent;
  agent: string;
  prompt: string;
  timeout?: number;
}

export const isLifecycle = (event: string): event is LifecycleEvent => Object.hasOwn(DEFAULT_SECONDS, event);

/** What agents are told when the gateway starts and stops, from the config and from AGENTS.md. */
export function listInstructions({ config, knowledge }: Pick<Parts, "config" | "knowledge">): Instruction[] {
  const { hooks, defaultAgent } = config.current;
  const instructions: Instruction[] = [];
  for (const [id, { enabled, event, agent = defaultAgent, prompt, timeout }] of Object.entries(hooks)) {
    if (enabled && prompt && isLifecycle(event))
      instructions.push({ id, source: "config", event, agent, prompt, timeout });
  }
  for (const { agent, declarations } of readWorkspaceFiles(config.current, knowledge.documents)) {
    for (const { kind, name, fields } of declarations) {
      const event = name.toLowerCase();
      if (kind !== "hook" || !fields.instruction || !isLifecycle(event)) continue;
      instructions.push({ id: `${agent}.${event}`, source: "file", event, agent, prompt: fields.instruction });
    }
  }
  return instructions;
}

export function startInstructions(parts: Parts, event: LifecycleEvent): Turn[] {
  return listInstructions(parts)
    .filter((instruction) => instruction.event === event)
    .flatMap(({ id, agent, prompt, timeout = DEFAULT_SECONDS[event] }) => {
      try {
        const { sender, address } = ownersErrand(parts, agent);
        const origin = { source: "hook", address, unattended: true, totalSeconds: timeout };
        return startAside(parts, { sender, wish: { agent }, text: prompt, origin });
      } catch (error) {
        parts.log.warn({ err: error, hook: id }, "A hook did not start");
        return [];
      }
    });
}

/** The limit includes the wait for a slot, and what is left is cancelled: it must not run at the next start. */
export async function runShutdownInstructions(parts: Parts): Promise<void> {
  const bounded = startInstructions(parts, "shutdown").map(async (turn) => {
    const ended = await settlesWithin(parts.intake.outcome(turn.id), (turn.origin.totalSeconds ?? 0) * 1000);
    if (!ended) await parts.executor.cancel(turn, turn.sender);
  });
  await Promise.all(bounded);
}
