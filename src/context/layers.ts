// What the gateway knows around a message, as eight layers in order of priority.
import { mayUseAgent, meshPeersFor } from "../access/users.ts";
import type { Agent, Config } from "../config/config.ts";
import { localTime } from "../core/calendar.ts";
import { asData, clip, oneLine } from "../core/text.ts";
import type { Origin, Turn } from "../core/turn.ts";
import type { Note } from "../knowledge/note-index.ts";
import { cutCleanly, type Layer } from "./budget.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MAX_EXAMINED_CHARS = 2000;
const MAX_GROUP_LINE_CHARS = 1500;
/** What the data tags around the wiki layer and each article's heading take. */
const WIKI_FRAME_CHARS = 60;

const ISSUE_REFERENCE = /(?<![\w&/])[#!][1-9]\d{0,8}\b/g;
const INTENTS = {
  deployment: /\b(deploy\w*|roll ?back|release)\b/i,
  review: /\b(review\w*|(merge|pull) request)\b/i,
  "bug fix": /\b(bugs?|fix|broken|crash\w*)\b/i,
  testing: /\b(tests?|coverage)\b/i,
  scheduling: /\b(remind\w*|schedule)\b/i,
};

/** A name that people choose themselves, quoted so that it cannot pose as one of our lines. */
function quoteName(name: string): string {
  return JSON.stringify(clip(oneLine(name), 80));
}

function describeTime(timeZone: string | undefined): string {
  if (!timeZone) return new Date().toString();
  const time = localTime(Date.now(), timeZone);
  return `${WEEKDAYS[new Date(time.slice(0, 10)).getUTCDay()]} ${time} ${timeZone}`;
}

function intentOf(text: string): string {
  const opening = text.slice(0, MAX_EXAMINED_CHARS);
  const found = Object.entries(INTENTS).flatMap(([intent, words]) => (words.test(opening) ? intent : []));
  const references = [...new Set(opening.match(ISSUE_REFERENCE))];
  const hints = [
    found.length > 0 && `[Its words suggest: ${found.join(", ")}]`,
    references.length > 0 && `[It may refer to issues or merge requests: ${references.join(", ")}]`,
  ];
  return hints.filter(Boolean).join("\n");
}

export function peersOf(config: Config, { agent, sender }: Turn): string {
  const peers = [...config.agents.values()].filter(({ id }) => id !== agent && mayUseAgent(sender, id));
  const lines = peers.map(({ id, description }) => `- ${id}${description && `: ${clip(oneLine(description), 120)}`}`);
  for (const { name } of meshPeersFor(config, sender)) lines.push(`- ${name}/ or ${name}/<agent>: another machine`);
  return lines.length > 0 ? `Agents that you can delegate to:\n${lines.join("\n")}` : "";
}

/** Each gets an equal share, so that one long article does not push out the rest. */
function excerpts(notes: Note[], budgetTokens: number): string {
  const shareChars = Math.floor((budgetTokens * 4 - WIKI_FRAME_CHARS) / notes.length) - 2;
  return notes.map(({ id, title, body }) => cutCleanly(`## ${title} (id ${id})\n${body}`, shareChars)).join("\n\n");
}

/** Part of the message itself, so no budget cuts it. */
export function filesOf({ files = [], missingFiles = [] }: Origin): string {
  const lines = [
    ...files.map(({ name, path, sizeBytes }) => `${JSON.stringify(name)}, ${sizeBytes} bytes, at ${path}`),
    ...missingFiles.map((name) => `${JSON.stringify(name)} could not be fetched`),
  ];
  return lines.length > 0 ? asData("files sent with this message", lines.join("\n")) : "";
}

export function layersOf(config: Config, agent: Agent, turn: Turn, news: { peers: string; notes: Note[] }): Layer[] {
  const { source, group, senderName, quoted, groupHistory = [] } = turn.origin;
  const where = group ? `the group ${quoteName(group.title)}` : "private";
  const handles = agent.mentions.length > 0 ? `, called as ${agent.mentions.join(" or ")}` : "";
  const said = groupHistory.map(({ author, text }) => `${JSON.stringify(author)}: ${clip(text, MAX_GROUP_LINE_CHARS)}`);
  return [
    { name: "channel", text: `[Via ${source}. ${describeTime(agent.timezone ?? config.node.timezone)}]` },
    { name: "scope", text: `[From ${quoteName(senderName ?? turn.sender.id)} (${turn.sender.role}), in ${where}]` },
    { name: "identity", text: group ? `[Here you are ${agent.name}${handles}]` : "" },
    { name: "peers", text: news.peers },
    { name: "intent", text: intentOf(turn.text) },
    {
      name: "artifacts",
      text: quoted?.text ?? "",
      source: `the message replied to, by ${clip(quoted?.author ?? "", 80)}`,
    },
    { name: "history", text: said.join("\n"), source: "earlier messages in this group", keepsEnd: true },
    { name: "wiki", text: excerpts(news.notes, config.context.layers.wiki), source: "the wiki" },
  ];
}
