import { readFile } from "node:fs/promises";
import type { Place } from "../../core/address.ts";
import type { Channel, SendResult } from "../../core/channel.ts";
import { UserError } from "../../core/errors.ts";
import { escapeMarkdown } from "../../core/markdown.ts";
import { oneLine } from "../../core/text.ts";
import { type GitLabApi, GitLabError, itemAt } from "./api.ts";
import { defuse } from "./defuse.ts";

async function attempt(call: () => Promise<string | number | undefined>): Promise<SendResult> {
  try {
    return { status: "sent", messageId: String(await call()) };
  } catch (error) {
    if (!(error instanceof UserError)) return { status: "unknown", reason: "GitLab's answer could not be read." };
    if (!(error instanceof GitLabError)) return { status: "refused", reason: error.message };
    if (error.status === 429) return { status: "throttled", retryAfterMs: error.retryAfterMs };
    const mayPass = error.status === 0 || error.status === 408 || error.status >= 500;
    return { status: mayPass ? "unknown" : "refused", reason: error.message };
  }
}

function unlessGone(error: unknown): undefined {
  if (error instanceof GitLabError && error.status === 404) return undefined;
  throw error;
}

function notePath(place: Place, noteId: string): string {
  const { kind, path, discussion } = itemAt(place);
  return `${kind === "commits" ? (discussion ?? path) : path}/notes/${noteId}`;
}

export function createSender(api: GitLabApi): Pick<Channel, "send" | "sendFile" | "edit" | "remove" | "markSeen"> {
  async function post(place: Place, markdown: string): Promise<number | undefined> {
    const { kind, path, discussion, isInternal } = itemAt(place);
    const note = { body: defuse(markdown) };
    const reply = discussion && (await api.json<{ id: number }>("POST", `${discussion}/notes`, note).catch(unlessGone));
    if (reply) return reply.id;
    // A reply is as internal as its thread. A new note is made public without a word if the bot's role is too low.
    if (isInternal) throw new UserError("not_found", "The internal thread is gone, or the bot's role cannot see it.");
    if (kind !== "commits") return (await api.json<{ id: number }>("POST", `${path}/notes`, note)).id;
    return (await api.json<{ notes: { id: number }[] }>("POST", `${path}/discussions`, note)).notes[0]?.id;
  }

  return {
    send: (place, { markdown }) => attempt(() => post(place, markdown)),
    sendFile: (place, { path, name, caption = "" }) =>
      attempt(async () => {
        const content = await readFile(path).catch(() => undefined);
        if (!content) throw new UserError("not_found", "The file could not be read.");
        const form = new FormData();
        form.set("file", new Blob([content]), name);
        const { url } = await api.json<{ url: string }>("POST", `${itemAt(place).project}/uploads`, form);
        return post(place, `[${escapeMarkdown(oneLine(name))}](${url})\n\n${caption}`);
      }),
    edit: (place, noteId, { markdown }) =>
      attempt(() => api.json("PUT", notePath(place, noteId), { body: defuse(markdown) }).then(() => noteId)),
    remove: (place, noteId) =>
      attempt(async () => {
        await api.request("DELETE", notePath(place, noteId)).catch(unlessGone);
        return noteId;
      }),
    // A reaction sends nobody an email.
    markSeen: (place, noteId) =>
      attempt(() => api.json("POST", `${notePath(place, noteId)}/award_emoji`, { name: "eyes" }).then(() => noteId)),
  };
}
