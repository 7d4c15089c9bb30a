// An agent's approvals and questions, as a terminal meets them.
import type { TurnEvent } from "../core/events.ts";
import type { Client } from "./client.ts";
import type { Connection } from "./connect.ts";
import type { Keyboard } from "./keyboard.ts";
import { note, programName, shellWord } from "./output.ts";
import type { TurnWish } from "./turn.ts";

type Approval = Extract<TurnEvent, { type: "approval" }>;
type Question = Extract<TurnEvent, { type: "question" }>;
type Request = Approval | Question;

const NOBODY_HERE = "Nobody is here to answer. Go on if you safely can, and say what you assumed.";
const DECISIONS: [RegExp, string][] = [
  [/^(y|yes)$/i, "allow"],
  [/^(t|task)$/i, "turn"],
  [/^(a|always)$/i, "always"],
  [/^(n|no)$/i, "deny"],
];

function show(request: Request): void {
  if (request.type === "approval") {
    note(`The agent asks to use ${request.tool}:\n${request.summary}`, "bold");
    note(request.reason);
  } else {
    note(request.text, "bold");
    for (const [index, option] of request.options.entries()) note(`  ${index + 1}. ${option}`);
  }
}

async function readDecision(client: Client, keyboard: Keyboard, { id, rules }: Approval, signal: AbortSignal) {
  const { approvals } = await client.get<{ approvals: { id: string; preview?: string }[] }>("/api/v1/approvals");
  const preview = approvals.find((open) => open.id === id)?.preview;
  if (preview) note(preview, "dim");
  if (rules.length > 0) note(`"Always" saves a rule for: ${rules.join(", ")}`);
  const prompt = `Allow? [y] once  [t] for this task  ${rules.length > 0 ? "[a] always  " : ""}[n] deny: `;
  while (true) {
    const typed = (await keyboard.read(prompt, signal)) ?? "no";
    const decision = DECISIONS.find(([pattern]) => pattern.test(typed.trim()))?.[1];
    if (decision && (decision !== "always" || rules.length > 0)) return decision;
  }
}

async function readAnswer(keyboard: Keyboard, signal: AbortSignal): Promise<string> {
  while (true) {
    const typed = (await keyboard.read("Answer: ", signal)) ?? NOBODY_HERE;
    if (typed.trim()) return typed.trim();
  }
}

function sayHowToAnswer({ type, id }: Request, session: string): void {
  const commands = type === "approval" ? [`/approve ${id}`, `/deny ${id}`] : [`/answer ${id} <your answer>`];
  const lines = commands.map((command) => `  ${programName()} ask "${command}" ${shellWord(session)}`);
  note(["Waiting. Answer from another terminal:", ...lines].join("\n"));
}

/** `signal` withdraws the request, as when it gets answered elsewhere. */
export async function putRequest({ client, brief }: Connection, wish: TurnWish, request: Request, signal: AbortSignal) {
  if (signal.aborted) return;
  const keyboard = wish.keyboard?.();
  // Half a sentence that was being typed is no answer.
  keyboard?.discardDraft();
  show(request);
  if (!keyboard && !brief) return sayHowToAnswer(request, wish.session);
  if (request.type === "question") {
    const answer = keyboard ? await readAnswer(keyboard, signal) : NOBODY_HERE;
    if (!signal.aborted) await client.post(`/api/v1/questions/${request.id}`, { answer });
    return;
  }
  if (!keyboard) note("Denied: there is no terminal to ask at. The agent's `allow` list or --mode can permit it.");
  const decision = keyboard ? await readDecision(client, keyboard, request, signal) : "deny";
  if (!signal.aborted) await client.post(`/api/v1/approvals/${request.id}`, { decision });
}
