import type { CommandCall } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { escapeMarkdown } from "../core/markdown.ts";
import { lowerMode, type Principal } from "../core/principal.ts";
import { clip, oneLine } from "../core/text.ts";
import { chatOf, type Origin, type Turn } from "../core/turn.ts";
import type { Outcome } from "../sessions/extension.ts";
import type { Pipeline } from "../sessions/index.ts";
import type { SettingsWish } from "../sessions/settings.ts";
import { modeOf, targetOf } from "../sessions/target.ts";
import { excerptOf } from "../sessions/turn-records.ts";
import { type AsideParts, startAside } from "./aside.ts";

const SOURCE = "background";
const TASKS = `SELECT id FROM turns WHERE origin ->> 'source' = '${SOURCE}' AND kind = 'prompt'`;
const MAX_OPEN_PER_USER = 20;
const LISTED = 100;
const DEFAULT_TIMEOUT_SECONDS = 3600;

interface Task {
  sender: Principal;
  text: string;
  wish: SettingsWish & { agent: string };
  timeoutSeconds?: number;
  origin?: Partial<Origin>;
}

/** Work that runs beside a conversation, and reports back to where it began. A task's id is its turn's. */
export function createBackgroundTasks(parts: AsideParts & Pick<Pipeline, "turnRecords" | "transcript">) {
  const { store, config, sessions, turnRecords, transcript } = parts;

  function start({ sender, text, wish, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, origin }: Task): Turn {
    if (store.all(`${TASKS} AND sender ->> 'id' = ? AND finishedAtMs IS NULL`, sender.id).length >= MAX_OPEN_PER_USER) {
      const advice = "Wait for one, or cancel it.";
      throw new UserError("rate_limited", `You have ${MAX_OPEN_PER_USER} background tasks open. ${advice}`);
    }
    const own = { ...origin, source: SOURCE, totalSeconds: timeoutSeconds };
    return startAside(parts, { sender, wish, text, origin: own });
  }

  /** With the conversation's own agent, runtime and model, and no more than its rights. */
  function startFrom({ session, sender, origin }: Omit<CommandCall, "args">, text: string): Turn {
    if (origin.unattended || origin.source === SOURCE || origin.delegation) {
      throw new UserError(
        "forbidden",
        "Only a person's own turn can start a background task. Do the work in this one.",
      );
    }
    const { agent, runtime, model } = targetOf(config.current, session, sender);
    const mode = modeOf(config.current, session, sender, origin.mode);
    return start({
      sender: { ...sender, maxMode: lowerMode(mode, sender.maxMode) },
      text,
      wish: { agent, runtime, model: model ?? undefined, mode },
      origin: { address: chatOf(origin), group: origin.group, senderName: origin.senderName, startedFrom: session.id },
    });
  }

  /** Excerpts, newest first. Owners see everyone's. */
  function list(viewer: Principal): Turn[] {
    const sql = `${TASKS} AND (? OR sender ->> 'id' = ?) ORDER BY createdAtMs DESC, rowid DESC LIMIT ?`;
    const rows = store.all<{ id: string }>(sql, Number(viewer.role === "owner"), viewer.id, LISTED);
    return rows.flatMap(({ id }) => {
      const turn = turnRecords.get(id);
      return turn ? excerptOf(turn, config.redactor) : [];
    });
  }

  function find(viewer: Principal, id: string): Turn {
    const turn = turnRecords.get(id);
    if (turn?.origin.source === SOURCE && (viewer.role === "owner" || turn.sender.id === viewer.id)) return turn;
    throw new UserError("not_found", `There is no background task "${id}".`);
  }

  function onFinish(turn: Turn, outcome: Outcome): void {
    if (turn.origin.source !== SOURCE) return;
    const title = clip(oneLine(turn.text), 80);
    outcome.notes = [...(outcome.notes ?? []), `Background task: ${escapeMarkdown(title)}`];
    const parent = turn.origin.address ? undefined : sessions.get(turn.origin.startedFrom ?? "");
    const text = [`The background task "${title}" ended:`, turn.response, turn.error].filter(Boolean).join("\n");
    if (parent) transcript.add(parent, { role: "notice", author: turn.agent, text });
  }

  return { start, startFrom, list, find, onFinish };
}

export type BackgroundTasks = ReturnType<typeof createBackgroundTasks>;
