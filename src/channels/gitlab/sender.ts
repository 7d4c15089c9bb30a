import { openAsBlob } from "node:fs";
import type { Place } from "../../core/address.ts";
import { escapeMarkdown } from "../../core/markdown.ts";
import { oneLine } from "../../core/text.ts";
import { attempt, Failure, ignoring, type Sender } from "../failure.ts";
import { splitMarkdown } from "../markdown/split.ts";
import { type RestApi, TRANSFER_TIMEOUT_MS } from "../rest.ts";
import { explain, itemAt } from "./api.ts";
import { defuse } from "./defuse.ts";

/** Far below GitLab's million characters, so a piece still fits once it is defused. */
const NOTE_LIMIT = { max: 100_000, measure: (markdown: string) => markdown.length };
const unlessGone = ignoring(404);

function onNote(place: Place, noteId: string, call: (path: string) => Promise<unknown>) {
  return attempt(explain, async () => {
    const { kind, path, discussion } = itemAt(place);
    await call(`${kind === "commits" ? (discussion ?? path) : path}/notes/${noteId}`);
    return noteId;
  });
}

export function createSender(api: RestApi): Sender {
  async function post(place: Place, markdown: string): Promise<number | undefined> {
    const { kind, path, discussion, isInternal } = itemAt(place);
    const note = { body: defuse(markdown) };
    const reply = discussion && (await api.json<{ id: number }>("POST", `${discussion}/notes`, note).catch(unlessGone));
    if (reply) return reply.id;
    // A reply is as internal as its thread. A new note is made public without a word if the bot's role is too low.
    if (isInternal)
      throw new Failure("The internal thread is gone, or the bot's role cannot see it", { verdict: "refused" });
    if (kind !== "commits") return (await api.json<{ id: number }>("POST", `${path}/notes`, note)).id;
    return (await api.json<{ notes: { id: number }[] }>("POST", `${path}/discussions`, note)).notes[0]?.id;
  }

  return {
    traits: {
      buttons: false,
      editIntervalMs: { direct: 10_000, group: 10_000 },
      typingIntervalMs: 60_000,
      maxFileBytes: 100 * 2 ** 20,
      silentToStrangers: true,
      promptNote:
        "Your answer is posted as a GitLab comment, where @mentions and quick actions have no effect. " +
        "Read this project with the gitlab_ tools: your workspace may hold other code.",
    },
    split: (markdown) => splitMarkdown(markdown, NOTE_LIMIT),
    send: (place, { markdown }) => attempt(explain, async () => post(place, markdown)),
    sendFile: (place, { path, name, caption = "" }) =>
      attempt(explain, async () => {
        const form = new FormData();
        form.set("file", await openAsBlob(path), name);
        const uploads = `${itemAt(place).project}/uploads`;
        const { url } = await api.json<{ url: string }>("POST", uploads, form, TRANSFER_TIMEOUT_MS);
        return post(place, `[${escapeMarkdown(oneLine(name))}](${url})\n\n${caption}`);
      }),
    edit: (place, id, { markdown }) => onNote(place, id, (path) => api.json("PUT", path, { body: defuse(markdown) })),
    remove: (place, id) => onNote(place, id, (path) => api.request("DELETE", path).catch(unlessGone)),
    probe: (place) => attempt(explain, async () => api.json("GET", itemAt(place).path).then(() => "")),
    // A reaction sends nobody an email.
    markSeen: (place, id) => onNote(place, id, (path) => api.json("POST", `${path}/award_emoji`, { name: "eyes" })),
  };
}
