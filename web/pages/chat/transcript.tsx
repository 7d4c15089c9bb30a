import "./transcript.css";
import { ArrowDown, X } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { useSearchParams } from "wouter";
import { Button, IconButton } from "../../ui/button.tsx";
import { LiveTurn } from "./live-turn.tsx";
import { Aside, anchorOf, Bubble, MessageView } from "./message.tsx";
import { Requests } from "./requests.tsx";
import type { Turn } from "./types.ts";
import type { Thread } from "./use-thread.ts";

const NEAR_END_PX = 40;
const NEAR_START_PX = 300;

/** Follows the end while the reader is there, and holds their place when earlier messages arrive above. */
function useScrolling(firstId: number | undefined, sentCount: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ follows: true, top: 0, fromEnd: 0 });
  const [isAway, setAway] = useState(false);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    // Only scrolling up lets go: growth also puts the end out of sight for a moment.
    const follows = isAtEnd || (place.current.follows && scrollTop >= place.current.top);
    place.current = { follows, top: scrollTop, fromEnd: scrollHeight - scrollTop };
    setAway(!follows);
  }

  useEffect(() => {
    const element = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() => {
      if (place.current.follows) element.scrollTop = element.scrollHeight;
      place.current.fromEnd = element.scrollHeight - element.scrollTop;
    });
    observer.observe(element);
    observer.observe(element.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new first message is what moves the rest
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    element.scrollTop = element.scrollHeight - place.current.fromEnd;
  }, [firstId]);

  const toEnd = () => scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  // biome-ignore lint/correctness/useExhaustiveDependencies: sending shows the end again
  useEffect(() => void toEnd(), [sentCount]);

  function toMessage(element: HTMLElement) {
    place.current.follows = false;
    element.scrollIntoView({ block: "center" });
    onScroll(scroller.current as HTMLElement);
  }

  return { scroller, isAway, onScroll, toEnd, toMessage };
}

/** Goes once to the message that a search found, loading the transcript back to it if need be. */
function useMatch({ next_before }: Thread, earlier: TranscriptProps["earlier"], show: (element: HTMLElement) => void) {
  const matchId = Number(useSearchParams()[0].get("at"));
  const isOutOfReach = matchId > 0 && next_before !== undefined && matchId < next_before;
  const seek = useEffectEvent(() => {
    if (isOutOfReach) return earlier.mutate(matchId);
    const element = document.getElementById(anchorOf(matchId));
    if (!element) return;
    show(element);
    element.dataset.match = "";
    return () => void delete element.dataset.match;
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: another match, or its arrival, is the reason to move
  useEffect(() => seek(), [matchId, isOutOfReach]);
}

interface TranscriptProps {
  thread: Thread;
  asides: Turn[];
  sentCount: number;
  whenEmpty: ReactNode;
  earlier: { isPending: boolean; mutate(backTo: number | undefined): void };
  onPress(command: string): void;
  onCancel(turnId: string): void;
}

export function Transcript({ thread, asides, sentCount, whenEmpty, earlier, onPress, onCancel }: TranscriptProps) {
  const { session, messages, next_before } = thread;
  const { scroller, isAway, onScroll, toEnd, toMessage } = useScrolling(messages[0]?.id, sentCount);
  useMatch(thread, earlier, toMessage);
  const running = session.open_turns.find(({ state }) => state === "running");
  const queued = session.open_turns.filter(
    (turn) => turn !== running && !messages.some(({ turn_id }) => turn_id === turn.turn_id),
  );
  const rows = [
    ...messages.map((message) => ({
      at: message.created_at,
      view: <MessageView key={message.id} message={message} />,
    })),
    ...messages.flatMap(({ id, turn_id, notes, created_at }) =>
      turn_id && notes
        ? { at: created_at, view: <Aside key={`notes-${id}`} turn={{ turn_id, notes }} onPress={onPress} /> }
        : [],
    ),
    ...asides.map((turn) => ({
      // Buttons come in the same commit as their reply, and belong after it.
      at: messages.findLast(({ turn_id }) => turn_id === turn.turn_id)?.created_at ?? turn.created_at,
      view: <Aside key={turn.turn_id} turn={turn} onPress={onPress} />,
    })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));

  function handleScroll(element: HTMLElement) {
    onScroll(element);
    if (element.scrollTop < NEAR_START_PX && next_before !== undefined && !earlier.isPending) earlier.mutate(undefined);
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
    <div ref={scroller} className="transcript" tabIndex={0} onScroll={(event) => handleScroll(event.currentTarget)}>
      <div className="transcript-column" role="log" aria-label="Messages">
        {next_before !== undefined && (
          <Button variant="ghost" small busy={earlier.isPending} onClick={() => earlier.mutate(undefined)}>
            Earlier messages
          </Button>
        )}
        {rows.length === 0 && session.open_turns.length === 0 && whenEmpty}
        {rows.map(({ view }) => view)}
        {running?.kind === "command" && <Bubble text={running.query} />}
        {running && <LiveTurn key={running.turn_id} turn={running} />}
        <Requests sessionId={session.session_id} />
        {queued.map(({ turn_id, query }) => (
          <Bubble key={turn_id} text={query}>
            Queued <IconButton icon={X} label="Take it out of the queue" small onClick={() => onCancel(turn_id)} />
          </Bubble>
        ))}
      </div>
      {isAway && (
        <div className="to-end">
          <IconButton className="glass" icon={ArrowDown} label="Go to the newest message" onClick={toEnd} />
        </div>
      )}
    </div>
  );
}
