// The app's one subscription to /api/v1/events. Browsers allow only six connections to a host.
import { useEffect, useEffectEvent, useRef, useSyncExternalStore } from "react";
import type { TurnEvent } from "../../src/core/events.ts";
import { CONFIG_PATH, refresh } from "./queries.ts";

export type GatewayEvent = TurnEvent & { session_id: string; turn_id: string; at: string };
type EventType = GatewayEvent["type"];

const RECONNECT_MS = 2000;
const REFRESH_GAP_MS = 250;

const listeners = new Set<(event: GatewayEvent) => void>();
const connectionListeners = new Set<() => void>();
let isLost = false;

function setLost(lost: boolean): void {
  isLost = lost;
  for (const listener of connectionListeners) listener();
}

/** Calls back with each event of a stream, until the stream ends. */
export async function readEvents<Event>(
  path: string,
  signal: AbortSignal,
  onEvent: (event: Event) => void,
  onOpen?: () => void,
): Promise<void> {
  const response = await fetch(path, { signal });
  if (!response.ok || !response.body) return;
  onOpen?.();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice("data: ".length)));
  }
}

export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

const visibilityChange = (signal: AbortSignal) =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/**
 * A hidden tab gives its connection up, or six tabs would stall them all. Whatever was missed between two connections
 * is made good by fetching everything again.
 */
export async function followEvents(signal: AbortSignal): Promise<void> {
  const tell = (event: GatewayEvent) => {
    for (const listener of listeners) listener(event);
  };
  const onOpen = () => {
    setLost(false);
    void refresh("");
  };
  while (!signal.aborted) {
    if (document.hidden) await visibilityChange(signal);
    const connection = new AbortController();
    const either = AbortSignal.any([signal, connection.signal]);
    void visibilityChange(either).then(() => connection.abort());
    await readEvents("/api/v1/events", either, tell, onOpen).catch(() => {});
    if (either.aborted) continue;
    connection.abort();
    setLost(true);
    // The stream also ends when the login does.
    void refresh(CONFIG_PATH);
    await pause(RECONNECT_MS);
  }
}

export function useIsConnectionLost(): boolean {
  return useSyncExternalStore(watchConnection, () => isLost);
}

function watchConnection(listener: () => void): () => void {
  connectionListeners.add(listener);
  return () => connectionListeners.delete(listener);
}

/** Hears every event but the pieces of answers. */
export function useEvents(listener: (event: GatewayEvent) => void): void {
  const onEvent = useEffectEvent(listener);
  useEffect(() => {
    const hear = (event: GatewayEvent) => onEvent(event);
    listeners.add(hear);
    return () => void listeners.delete(hear);
  }, []);
}

/** Keeps these paths fresh: they are fetched again after the named events, or after any, at most four times a second. */
export function useRefreshOn(paths: string[], types?: EventType[]): void {
  const isDue = useRef(false);
  useEvents(async ({ type }) => {
    if (isDue.current || (types && !types.includes(type))) return;
    isDue.current = true;
    await pause(REFRESH_GAP_MS);
    isDue.current = false;
    void refresh(...paths);
  });
}
