// What the platforms' incoming messages have in common.
import type { ChannelHost, InboundMessage, RemoteFile } from "../core/channel.ts";

interface ThreadFacts {
  /** The message mentions or answers someone other than this bot. */
  namesOthers: boolean;
  /** The message that the thread hangs from. */
  starter(): Promise<{ isOurs: boolean; quote: InboundMessage["quoted"] } | undefined>;
}

export interface Heard {
  message: InboundMessage;
  /** To be stored with the message. */
  state: Record<string, string>;
}

const MEDIA_KINDS = ["image", "audio", "video"] as const;

export function kindOf(mediaType: string | undefined): RemoteFile["kind"] {
  return MEDIA_KINDS.find((kind) => mediaType?.startsWith(`${kind}/`)) ?? "document";
}

/** A press counts only with a slash command, so that a forged one can be neither a prompt nor a shell line. */
export function isButtonCommand(value: unknown): value is string {
  return typeof value === "string" && /^\/\w[^\r\n]*$/.test(value);
}

/** Forwarded words are someone else's, so they must never run as the sender's command. */
export function asForwarded(messageId: string, text: string | undefined, author = "Unknown") {
  return { text: "[Forwarded message]", quoted: text ? { messageId, author, text } : undefined };
}

/** An event of a shape that we do not know would come again and again, and block all that follow it. */
export function unlessUnreadable<Result>({ log }: ChannelHost, read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    log.error({ err: error }, "Skipped an unreadable message");
    return undefined;
  }
}

/** The same for a `catch`, where reading asks the platform or the store: their failures must not cost the message. */
export function skipUnreadable({ log }: ChannelHost, error: unknown): undefined {
  if (!(error instanceof TypeError)) throw error;
  log.error({ err: error }, "Skipped an unreadable message");
}

/**
 * Whoever addresses the bot in a group's thread, or first answers in a thread under its message, goes on without
 * mentioning it. That ends when they turn to someone else or another person writes there.
 */
export async function followThread(host: ChannelHost, message: InboundMessage, facts: ThreadFacts): Promise<Heard> {
  const { place, sender } = message;
  if (!place.thread || sender.isBot) return { message, state: {} };
  const key = `temp:partner:${place.chat}#${place.thread}`;
  const partner = host.recall(key);
  const starter = partner === undefined ? await facts.starter() : undefined;
  const goesOn = partner === sender.id || starter?.isOurs === true;
  const addressed = message.addressed || (goesOn && !facts.namesOthers);
  if (!addressed) return { message, state: partner || goesOn ? { [key]: "" } : {} };
  return { message: { ...message, addressed, quoted: message.quoted ?? starter?.quote }, state: { [key]: sender.id } };
}
