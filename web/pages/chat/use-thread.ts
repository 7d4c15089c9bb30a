import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";
import { useLocation } from "wouter";
import { api } from "../../api/client.ts";
import { useEvents } from "../../api/events.ts";
import { queryClient, refresh, useAction } from "../../api/queries.ts";
import { toast } from "../../ui/toast.tsx";
import type { MessagePage, Session, Turn } from "./types.ts";

const PAGE_SIZE = 30;
const LEAP_SIZE = 200;

export interface Thread extends MessagePage {
  session: Session;
}

export const HISTORY_PATH = "/api/v1/history/sessions";
export const historyPath = (id: string) => `${HISTORY_PATH}/${encodeURIComponent(id)}`;
export const sessionPath = (id: string) => `/api/v1/sessions/${encodeURIComponent(id)}`;
const keyOf = (id: string) => [sessionPath(id), "thread"];
const cached = (id: string) => queryClient.getQueryData<Thread>(keyOf(id));

export const refreshThread = (id: string) => refresh(sessionPath(id));

function fetchPage(id: string, before?: number, limit = PAGE_SIZE): Promise<MessagePage> {
  return api.get(`${historyPath(id)}/messages`, { limit, before });
}

async function fetchBackTo(id: string, before: number, messageId: number): Promise<MessagePage> {
  const page = await fetchPage(id, before, LEAP_SIZE);
  if (page.next_before === undefined || page.next_before <= messageId) return page;
  const rest = await fetchBackTo(id, page.next_before, messageId);
  return { ...rest, messages: [...rest.messages, ...page.messages] };
}

/** The session is read first: a turn that it no longer lists as open has its reply among the messages. */
async function fetchThread(id: string): Promise<Thread> {
  const session = await api.get<Session>(sessionPath(id));
  const newest = await fetchPage(id);
  const known = cached(id);
  const lastKnownId = known?.messages.at(-1)?.id;
  if (!known || !lastKnownId || !newest.messages.some((message) => message.id === lastKnownId))
    return { session, ...newest };
  const added = newest.messages.filter((message) => message.id > lastKnownId);
  return { ...known, session, messages: [...known.messages, ...added] };
}

/** A session and the end of its transcript, kept current whichever channel its turns come from. */
export function useThread(id: string, enabled: boolean) {
  // Messages keep their identity from one fetch to the next, and so are drawn once.
  const query = useQuery({
    queryKey: keyOf(id),
    queryFn: () => fetchThread(id),
    enabled,
    staleTime: 0,
    gcTime: 0,
    structuralSharing: false,
  });
  useEvents(({ type, session_id }) => {
    if (session_id === id && (type === "queued" || type === "started" || type === "finished")) void refreshThread(id);
  });
  const earlier = useAction(async (backTo: number | undefined) => {
    const before = cached(id)?.next_before;
    if (before === undefined) return;
    const { messages, next_before } = await (backTo ? fetchBackTo(id, before, backTo) : fetchPage(id, before));
    queryClient.setQueryData<Thread>(keyOf(id), (thread) =>
      thread?.next_before === before ? { ...thread, messages: [...messages, ...thread.messages], next_before } : thread,
    );
  });
  return { query, earlier };
}

/** What turns say outside the transcript: the replies to commands, and buttons. */
export function useAsides(sessionId: string, fetchedAtMs: number) {
  const [, navigate] = useLocation();
  const [asides, setAsides] = useState<Turn[]>([]);
  const [sentFromHere] = useState(() => new Set<string>());

  async function collect(turnId: string): Promise<void> {
    const turn = await api.get<Turn>(`/api/v1/turns/${turnId}`).catch(() => undefined);
    if (!turn?.finished_at) return;
    const isFromHere = sentFromHere.delete(turnId);
    if (isFromHere && turn.switch_to && turn.switch_to !== sessionId) {
      navigate(`/${encodeURIComponent(turn.switch_to)}`);
      if (turn.response) toast(turn.response.replace(/[`*\\]/g, ""));
    } else if (turn.kind === "command" || turn.buttons) {
      const aside = turn.kind === "command" ? turn : { ...turn, notes: undefined };
      setAsides((all) => [...all.filter((other) => other.turn_id !== turnId), aside]);
    }
  }

  useEvents(({ type, session_id, turn_id }) => {
    if (type === "finished" && session_id === sessionId) void collect(turn_id);
  });

  // Its end may have gone unheard: before its id came back, or while the event stream was down.
  const collectSent = useEffectEvent(() => sentFromHere.forEach(collect));
  useEffect(() => {
    if (fetchedAtMs) collectSent();
  }, [fetchedAtMs]);

  return { asides, follow: (turnId: string) => sentFromHere.add(turnId) };
}
