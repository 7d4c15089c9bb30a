// How an A2A message becomes a turn, or the answer to what a turn asks.
import type { Message, SendMessageRequest } from "@a2a-js/sdk";
import { RequestMalformedError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { mayUseAgent } from "../access/users.ts";
import { UserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { lowerMode, type Principal } from "../core/principal.ts";
import { hasEnded, type Turn } from "../core/turn.ts";
import { mayAnswer, type OpenRequest } from "../sessions/approvals/records.ts";
import { typedAnswer } from "../sessions/approvals/typed-answer.ts";
import { derivedSessionId, openSession } from "../sessions/direct.ts";
import { keepIfTaken, withFiles } from "../sessions/files/input.ts";
import type { Pipeline } from "../sessions/index.ts";
import { maySee } from "../sessions/scope.ts";
import { type FileParts, filesAmong, saveFile, textOf } from "./content.ts";
import { sharedAgents, type Terms, termsSchema } from "./terms.ts";

const MAX_ID_CHARS = 200;

export type IncomingParts = Pipeline & FileParts;

/** Every task's turn is stored under this, followed by its message's id. */
export const keyPrefixOf = (caller: Principal) => `a2a ${caller.id} `;

/** Someone else's task looks like none at all. */
export function visibleTask({ turnRecords }: IncomingParts, caller: Principal, id: string): Turn {
  const turn = turnRecords.get(id);
  if (turn?.origin.mesh && maySee(caller, turn.scope)) return turn;
  throw new TaskNotFoundError("There is no such task.");
}

function agentOf({ config }: IncomingParts, caller: Principal, wanted: string | undefined): string {
  const usable = sharedAgents(config.current).filter((id) => mayUseAgent(caller, id));
  const agent = wanted ? usable.find((id) => id.toLowerCase() === wanted.toLowerCase()) : usable[0];
  if (agent) return agent;
  if (usable.length === 0) throw new UserError("forbidden", "No agent is shared with you. An owner can change that.");
  throw new UserError("not_found", `No agent "${wanted}" is shared with you. Choose one of: ${usable.join(", ")}.`);
}

async function begin(parts: IncomingParts, caller: Principal, message: Message, terms: Terms): Promise<Turn> {
  const { config, store, sessions, turnRecords, intake } = parts;
  const { messageId } = message;
  const key = keyPrefixOf(caller) + messageId;
  const earlier = turnRecords.withKey(key);
  if (earlier) return earlier;
  const { maxHops } = config.current.mesh;
  if (terms.hops > maxHops)
    throw new UserError("forbidden", `A task passes between machines at most ${maxHops} times.`);

  const contextId = message.contextId || newId("ctx");
  const sessionId = derivedSessionId("a2a", caller, contextId);
  const agent = agentOf(parts, caller, terms.agent ?? sessions.get(sessionId)?.agent);
  const { hops, unattended, maxMode, trusted } = terms;
  // Only a gateway counts hops. It speaks for many people, and never comes back to a context.
  const isGateway = message.metadata?.hops !== undefined;
  const rights = { maxMode: lowerMode(caller.maxMode, maxMode), trusted: caller.trusted && trusted };
  const sender = { ...caller, ...rights, hops, isShared: isGateway };
  const origin = { source: "a2a", unattended, oneShot: isGateway, mesh: { contextId, messageId } };
  const saves = filesAmong(message.parts).map((part) => () => saveFile(parts, { sessionId, sender }, part));
  return keepIfTaken(parts, sessionId, saves, (files) => {
    const input = { ...withFiles(textOf(message.parts), origin, files), sender, key, plain: true };
    return store.transaction(
      () =>
        // Asked again, since a twin of this message may have arrived while its files were saved.
        turnRecords.withKey(key) ??
        intake.submit({ ...input, session: openSession(parts, caller, sessionId, { agent }) }),
    );
  });
}

function commandFor(request: OpenRequest, caller: Principal, text: string): string {
  if (!mayAnswer(caller, request)) throw new UserError("forbidden", "Only an owner of this gateway may answer that.");
  if (request.kind === "question") return `/answer ${request.id} ${text}`;
  const command = typedAnswer([request], caller, text);
  if (!command) throw new UserError("invalid", 'Answer "allow", "allow for this task", "always" or "deny".');
  return command.replace(/^\S+/, `$& ${request.id}`);
}

/** The answer is a stored command, so a repeat of it cannot approve the task's next request. */
async function answer(parts: IncomingParts, caller: Principal, message: Message, terms: Terms): Promise<Turn> {
  const { approvals, sessions, turnRecords, intake } = parts;
  const task = visibleTask(parts, caller, message.taskId);
  if (message.contextId && message.contextId !== task.origin.mesh?.contextId) {
    throw new RequestMalformedError("That task belongs to another context.");
  }
  const key = `a2a-answer ${caller.id} ${message.messageId}`;
  let command = turnRecords.withKey(key);
  if (!command) {
    const isMeant = ({ id, turnId }: OpenRequest) => turnId === task.id && id === (terms.request ?? id);
    const request = approvals.openIn(task.sessionId).find(isMeant);
    if (!request) {
      const why = hasEnded(task) ? "That task has ended." : "That task is not waiting for this answer.";
      throw new UnsupportedOperationError(`${why} To go on, send a message with its contextId and no taskId.`);
    }
    if (filesAmong(message.parts).length > 0) {
      throw new UserError("invalid", "An answer takes no files. Send them in a new message, without the taskId.");
    }
    const text = commandFor(request, caller, textOf(message.parts));
    const session = sessions.require(task.sessionId);
    command = intake.submit({ session, sender: caller, text, origin: { source: "a2a" }, key });
  }
  const { error } = await intake.outcome(command.id);
  if (error) throw new UserError("invalid", error);
  return task;
}

/** Resolves with the task's turn once the message is on disk. */
export function receive(parts: IncomingParts, caller: Principal, request: SendMessageRequest): Promise<Turn> {
  const { message, metadata, tenant } = request;
  if (!message?.messageId) throw new RequestMalformedError("A message with a messageId is required.");
  if (Math.max(message.messageId.length, message.contextId.length) > MAX_ID_CHARS) {
    throw new RequestMalformedError(`An id can be at most ${MAX_ID_CHARS} characters long.`);
  }
  const terms = termsSchema.safeParse({ agent: tenant || undefined, ...metadata, ...message.metadata });
  if (!terms.success) {
    const problems = terms.error.issues.map((issue) => `metadata.${issue.path.join(".")}: ${issue.message}`);
    throw new RequestMalformedError(problems.join("; "));
  }
  return (message.taskId ? answer : begin)(parts, caller, message, terms.data);
}
