// How a request looks in a chat, while it is open and afterwards.
import { describeRule } from "../../access/policy/rules.ts";
import type { Button } from "../../core/channel.ts";
import { codeBlock, escapeMarkdown, inlineCode } from "../../core/markdown.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { ApprovalDecision, OpenRequest, QuestionRequest, ToolRequest } from "./records.ts";

const MAX_OPTION_BUTTONS = 10;
const MAX_SHOWN_CHARS = 30_000;
/** A code block's fence outgrows the longest run inside it, and a message cannot be split within a fence. */
const LONG_BACKTICK_RUN = /`{50,}/g;

export const DECISION_WORDS: Record<ApprovalDecision, string> = {
  allow: "Allowed once",
  turn: "Allowed for this task",
  always: "Always allowed",
  deny: "Denied",
};

export interface Card {
  markdown: string;
  buttons: Button[];
  /** Takes the buttons' place on a platform that has none. */
  withoutButtons: string;
}

/** Why a card could not show this call whole and exactly, in words for the agent. */
export function whyUnshowable(summary: string): string | undefined {
  if (summary.length > MAX_SHOWN_CHARS) return `it is longer than ${MAX_SHOWN_CHARS} characters`;
  return summary.match(LONG_BACKTICK_RUN) ? "it holds 50 or more backticks in a row" : undefined;
}

function toolHeading({ agent, user, tool, summary, senderDecides }: ToolRequest): string {
  const forWhom = senderDecides ? "" : ` for ${escapeMarkdown(user)}`;
  return `**${escapeMarkdown(agent)}** asks to use ${inlineCode(tool)}${forWhom}:\n\n${codeBlock(summary)}`;
}

function toolCard(request: ToolRequest): Card {
  const { id, preview, reason, rules } = request;
  const saves = rules.map(describeRule).join(" and ");
  const lines = [
    toolHeading(request),
    preview && codeBlock(preview.replace(LONG_BACKTICK_RUN, "```…")),
    escapeMarkdown(reason),
    saves && escapeMarkdown(`"Always allow" saves a rule for ${request.user} on ${request.agent}: ${saves}.`),
  ];
  const always = saves ? [{ label: "Always allow", command: `/approve ${id} always` }] : [];
  const buttons = [
    { label: "Allow once", command: `/approve ${id}` },
    { label: "Allow for this task", command: `/approve ${id} turn` },
    ...always,
    { label: "Deny", command: `/deny ${id}` },
  ];
  const withoutButtons = buttons.map(({ label, command }) => `${label}: ${inlineCode(command)}`).join("\n");
  return { markdown: lines.filter(Boolean).join("\n\n"), buttons, withoutButtons };
}

function questionCard({ id, text, options }: QuestionRequest): Card {
  const choices = options.map((option, index) => `${index + 1}. ${escapeMarkdown(oneLine(option))}`).join("\n");
  const buttons = options
    .slice(0, MAX_OPTION_BUTTONS)
    .map((option, index) => ({ label: clip(oneLine(option), 60), command: `/answer ${id} #${index + 1}` }));
  const markdown = [text, choices].filter(Boolean).join("\n\n");
  return { markdown, buttons, withoutButtons: "Reply with a number, or in your own words." };
}

export function openCard(request: OpenRequest): Card {
  return request.kind === "tool" ? toolCard(request) : questionCard(request);
}

/** It replaces one message, so a long command is shortened here; the open card showed all of it. */
export function closedCard(request: OpenRequest, verdict: string): string {
  const heading =
    request.kind === "tool"
      ? toolHeading({ ...request, summary: clip(request.summary, 1200) })
      : clip(request.text, 1200);
  return `${heading}\n\n${escapeMarkdown(clip(verdict, 300))}`;
}
