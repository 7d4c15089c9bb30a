import type { Principal } from "../../core/principal.ts";
import { mayAnswer, type OpenRequest } from "./records.ts";

const APPROVAL_WORDS: [RegExp, string][] = [
  [/^(y|yes|ok|okay|allow|allow once|approve)$/, "/approve"],
  [/^allow for this task$/, "/approve turn"],
  [/^(always|always allow)$/, "/approve always"],
  [/^(n|no|deny)$/, "/deny"],
];

/** The command that a plain message stands for, if it answers something that is open in its session. */
export function typedAnswer(open: OpenRequest[], sender: Principal, text: string): string | undefined {
  const question = open.find((request) => request.kind === "question" && request.user === sender.id);
  if (question) return `/answer ${question.id} ${text}`;
  if (!open.some((request) => request.kind === "tool" && mayAnswer(sender, request))) return undefined;
  const word = text.trim().toLowerCase().replace(/[.!]$/, "");
  return APPROVAL_WORDS.find(([pattern]) => pattern.test(word))?.[1];
}
