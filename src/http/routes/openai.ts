import type { Context } from "hono";
import { z } from "zod";
import { mayUseAgent, requireAgentAccess } from "../../access/users.ts";
import { requireAgent } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Principal } from "../../core/principal.ts";
import type { Turn } from "../../core/turn.ts";
import { derivedSessionId, openSession } from "../../sessions/direct.ts";
import { keepIfTaken, withFiles } from "../../sessions/files/input.ts";
import type { Pipeline } from "../../sessions/index.ts";
import type { Attachment } from "../../workspaces/attachments.ts";
import { errorReply } from "../app.ts";
import { EventStream, requireRoomForStream } from "../event-stream.ts";
import { type Route, route } from "../route.ts";

const textPart = z.object({ type: z.literal("text"), text: z.string() });
const imagePart = z.object({ type: z.literal("image_url"), image_url: z.object({ url: z.string() }) });
const chatMessage = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: z
    .union([z.string(), z.array(z.union([textPart, imagePart]))], "give text, or a list of text and image_url parts")
    .nullish(),
});
const completionBody = z.object({
  model: z.string().describe("An agent."),
  messages: z.array(chatMessage).min(1).max(2000),
  user: z.string().nullish().describe("Names a lasting session, in which only the last message is new."),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
});
type CompletionBody = z.output<typeof completionBody>;

function textOf({ content }: z.output<typeof chatMessage>): string {
  return typeof content === "string"
    ? content
    : (content ?? []).flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

/** Only data URLs: the gateway fetches no address that a caller names. */
function picturesIn(messages: CompletionBody["messages"]) {
  const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const urls = parts.flatMap((part) => (part.type === "image_url" ? part.image_url.url : []));
  return urls.map((url) => {
    const [head, type] = /^data:image\/(png|jpe?g|gif|webp);base64,/i.exec(url) ?? [];
    if (!head) throw new UserError("invalid", "image_url: give a base64 data URL of a PNG, JPEG, GIF or WebP image.");
    return { name: `image.${type}`, bytes: Buffer.from(url.slice(head.length), "base64") };
  });
}

function headOf(turn: Turn, object: string) {
  return {
    id: `chatcmpl-${turn.id}`,
    object,
    created: Math.floor(turn.createdAtMs / 1000),
    model: turn.agent,
  };
}

function usageOf({ usage }: Turn) {
  const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
}

async function submit(parts: Pipeline, sender: Principal, body: CompletionBody): Promise<Turn> {
  const { model, messages, user } = body;
  const { store, config, transcript, intake, attachments } = parts;
  const agent = requireAgent(config.current, model).id;
  const last = messages.at(-1);
  if (last?.role !== "user") throw new UserError("invalid", "messages: the last one must be the user's.");
  const instructions = messages
    .filter(({ role }) => role === "system" || role === "developer")
    .map(textOf)
    .join("\n\n");
  const sessionId = user ? derivedSessionId("openai", sender, agent, user) : newId("s");

  requireAgentAccess(sender, agent);
  // A new session has not seen the earlier messages' pictures either.
  const pictures = picturesIn(transcript.last(sessionId) ? [last] : messages);
  const saves = pictures.map((one) => () => attachments.save({ sessionId, sender }, one.name, [one.bytes]));

  const record = (files: Attachment[]) => {
    const session = openSession(parts, sender, sessionId, { agent });
    const earlier = messages.length > 1 && !transcript.last(session.id) ? messages.slice(0, -1) : [];
    for (const message of earlier) {
      const { role } = message;
      if (role !== "user" && role !== "assistant") continue;
      transcript.add(session, { role, author: role === "user" ? sender.id : agent, text: textOf(message) });
    }
    const origin = { source: "http", instructions: instructions || undefined, oneShot: !user };
    return intake.submit({ session, sender, ...withFiles(textOf(last), origin, files), plain: true });
  };
  // The start of a stream acknowledges the message.
  const commit = body.stream ? "transaction" : "overlapped";
  return keepIfTaken(parts, sessionId, saves, (files) => store[commit](() => record(files)));
}

function stream({ activity, turnRecords }: Pipeline, context: Context, turn: Turn, withUsage: boolean): Response {
  const events = new EventStream(context);
  const send = (data: object) => events.sendData(JSON.stringify({ ...headOf(turn, "chat.completion.chunk"), ...data }));
  const sendDelta = (delta: object, finish_reason: string | null = null) =>
    send({ choices: [{ index: 0, delta, finish_reason }] });
  let hasText = false;

  sendDelta({ role: "assistant", content: "" });
  const unwatch = activity.watchTurn(turn.id, ({ event }) => {
    if (event.type === "chunk") sendDelta({ content: event.text });
    // This format cannot take text back, so a retry's answer starts a new paragraph.
    if (event.type === "reset" && hasText) sendDelta({ content: "\n\n" });
    hasText ||= event.type === "chunk";
    if (event.type !== "finished") return;
    if (event.state === "done") {
      const ended = turnRecords.get(turn.id) ?? turn;
      if (!hasText && ended.response) sendDelta({ content: ended.response });
      sendDelta({}, "stop");
      if (withUsage) send({ choices: [], usage: usageOf(ended) });
    } else {
      events.sendData(JSON.stringify({ error: { code: "turn_failed", message: event.error } }));
    }
    events.sendData("[DONE]");
    events.end();
  });
  events.onClose(unwatch);
  return events.response;
}

export function openAiRoutes(parts: Pipeline): Route[] {
  return [
    route("POST /v1/chat/completions", {
      summary: "OpenAI's chat format, with an agent as the model",
      access: "user",
      body: completionBody,
      maxBodyBytes: 20 * 2 ** 20,
      reply: z.looseObject({ id: z.string(), choices: z.array(z.looseObject({})) }),
      async handle({ principal, body, context }) {
        if (body.stream) requireRoomForStream(context);
        const submitted = await submit(parts, principal, body);
        if (body.stream) return stream(parts, context, submitted, body.stream_options?.include_usage ?? false);
        const turn = await parts.intake.outcome(submitted.id);
        if (turn.state !== "done") {
          // OpenAI's clients repeat a request after a 5xx, which would repeat the turn's actions.
          context.header("x-should-retry", "false");
          return errorReply(context, "turn_failed", turn.error ?? "");
        }
        const message = { role: "assistant", content: turn.response, refusal: null };
        const choices = [{ index: 0, message, finish_reason: "stop", logprobs: null }];
        return { ...headOf(turn, "chat.completion"), choices, usage: usageOf(turn) };
      },
    }),
    route("GET /v1/models", {
      summary: "The caller's agents, as OpenAI models",
      access: "user",
      reply: z.object({ object: z.string(), data: z.array(z.looseObject({ id: z.string() })) }),
      handle({ principal }) {
        const ids = [...parts.config.current.agents.keys()].filter((id) => mayUseAgent(principal, id));
        return {
          object: "list",
          data: ids.map((id) => ({ id, object: "model", created: 0, owned_by: "trunkline" })),
        };
      },
    }),
  ];
}
