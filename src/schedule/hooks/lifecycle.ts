import { settlesWithin } from "../../core/async.ts";
import { UserError } from "../../core/errors.ts";
import type { Turn } from "../../core/turn.ts";
import type { Knowledge } from "../../knowledge/index.ts";
import type { Pipeline } from "../../sessions/index.ts";
import type { LiveTurn } from "../../sessions/run/live-turn.ts";
import { type AsideParts, ownersErrand, startAside } from "../aside.ts";
import { readWorkspaceFiles } from "../workspace-files.ts";

const SOURCE = "hook";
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

export function lifecycleHooks(parts: Parts) {
  const { store, intake, executor, log } = parts;
  const begunHere = new Set<string>();

  function submit({ id, event, agent, prompt, timeout = DEFAULT_SECONDS[event] }: Instruction): Turn[] {
    try {
      const { sender, address } = ownersErrand(parts, agent);
      const origin = { source: SOURCE, address, unattended: true, totalSeconds: timeout };
      return store.transaction(() => {
        const turn = startAside(parts, { sender, wish: { agent }, text: prompt, origin });
        begunHere.add(turn.id);
        return [turn];
      });
    } catch (error) {
      log.warn({ err: error, hook: id }, "A hook did not start");
      return [];
    }
  }

  function announce(event: LifecycleEvent): Turn[] {
    return listInstructions(parts)
      .filter((instruction) => instruction.event === event)
      .flatMap(submit);
  }

  return {
    start: () => void announce("startup"),
    /** The limit includes the wait for a slot. */
    async stop(): Promise<void> {
      const bounded = announce("shutdown").map(async (turn) => {
        const ended = await settlesWithin(intake.outcome(turn.id), (turn.origin.totalSeconds ?? 0) * 1000);
        if (!ended) await executor.cancel(turn, turn.sender);
      });
      await Promise.all(bounded);
    },
    /** Otherwise the next start would say goodbye, or say hello twice. */
    beforeRun({ turn }: LiveTurn): void {
      if (turn.origin.source !== SOURCE || begunHere.has(turn.id)) return;
      throw new UserError("conflict", "The gateway stopped during a hook, which was not run again.");
    },
  };
}
