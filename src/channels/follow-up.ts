import type { ChannelHost, InboundMessage } from "../core/channel.ts";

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

/**
 * Whoever addresses the bot in a group's thread, or first answers in a thread under its message, goes on without
 * mentioning it. That ends when they turn to someone else or another person writes there.
 */
export async function followThread(host: ChannelHost, message: InboundMessage, facts: ThreadFacts): Promise<Heard> {
  const { place, sender } = message;
  if (!place.thread || sender.isBot) return { message, state: {} };
  const key = `partner:${place.chat}#${place.thread}`;
  const partner = host.recall(key);
  const starter = partner === undefined ? await facts.starter() : undefined;
  const goesOn = partner === sender.id || starter?.isOurs === true;
  const addressed = message.addressed || (goesOn && !facts.namesOthers);
  if (!addressed) return { message, state: partner || goesOn ? { [key]: "" } : {} };
  return { message: { ...message, addressed, quoted: message.quoted ?? starter?.quote }, state: { [key]: sender.id } };
}
