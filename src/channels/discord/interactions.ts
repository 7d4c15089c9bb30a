// Native slash commands and button presses.
import {
  type API,
  type APIInteraction,
  ApplicationCommandOptionType,
  ApplicationCommandType,
  InteractionContextType,
  InteractionType,
  MessageFlags,
  type RESTPutAPIApplicationCommandsJSONBody,
} from "@discordjs/core";
import type { ChannelHost, InboundMessage } from "../../core/channel.ts";
import { clip } from "../../core/text.ts";
import { isButtonCommand } from "../inbound.ts";
import { discordMarkdown } from "./dialect.ts";
import { personOf, whereIs } from "./inbound.ts";
import { NO_MENTIONS } from "./sender.ts";

const MAX_COMMANDS = 100;
const MAX_DESCRIPTION = 100;
/** Short enough to fit one message with every character escaped. */
const MAX_ECHO = 600;
const OWN_COMMANDS = [
  { name: "ask", summary: "Ask the agent" },
  { name: "reset", summary: "Start a new conversation" },
];
const NOT_STORED = "The gateway could not store this. Try again once its disk has room.";

export function commandMenu(host: ChannelHost): RESTPutAPIApplicationCommandsJSONBody {
  const isOwn = (name: string) => OWN_COMMANDS.some((own) => own.name === name);
  const others = host.commands().filter(({ name }) => /^[a-z0-9_-]{1,32}$/.test(name) && !isOwn(name));
  const type = ApplicationCommandOptionType.String;
  const prompt = { type, name: "prompt", description: "What to ask", required: true } as const;
  const rest = { type, name: "arguments", description: "What follows the command" } as const;
  return [...OWN_COMMANDS, ...others].slice(0, MAX_COMMANDS).map(({ name, summary }) => ({
    name,
    description: clip(summary || name, MAX_DESCRIPTION),
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
    options: name === "reset" ? [] : [name === "ask" ? prompt : rest],
  }));
}

function textOf({ type, data }: APIInteraction): string | undefined {
  if (type === InteractionType.MessageComponent) return isButtonCommand(data.custom_id) ? data.custom_id : undefined;
  if (type !== InteractionType.ApplicationCommand || data.type !== ApplicationCommandType.ChatInput) return undefined;
  const [option] = data.options ?? [];
  const typed = option && "value" in option ? String(option.value) : "";
  if (data.name === "ask") return typed;
  return data.name === "reset" ? "/new" : `/${data.name} ${typed}`.trim();
}

/** Stores it and answers within Discord's three seconds. The real reply follows as an ordinary message. */
export async function acceptInteraction(api: API, host: ChannelHost, interaction: APIInteraction): Promise<void> {
  const { id, token, channel } = interaction;
  const user = interaction.member?.user ?? interaction.user;
  const text = textOf(interaction);
  if (!user || !channel || !text) return;
  const pressed = interaction.type === InteractionType.MessageComponent || undefined;
  const where = whereIs(channel, user.id);
  const message: InboundMessage = { ...where, dedupeKey: id, sender: personOf(user), addressed: true, text, pressed };
  const answer = (content: string, flags: MessageFlags) =>
    api.interactions.reply(id, token, { content, flags, allowed_mentions: NO_MENTIONS });

  try {
    host.receive([message]);
  } catch (error) {
    host.log.error({ err: error }, "Could not store a Discord interaction");
    await answer(NOT_STORED, MessageFlags.Ephemeral);
    return;
  }
  if (pressed) {
    await api.interactions.deferMessageUpdate(id, token);
    return;
  }
  // Discord does not show what was typed. A question is repeated for all, so that its answer makes sense.
  const flags = text.startsWith("/") ? MessageFlags.Ephemeral : MessageFlags.SuppressEmbeds;
  await answer(`>>> ${discordMarkdown.text(clip(text, MAX_ECHO))}`, flags);
}
