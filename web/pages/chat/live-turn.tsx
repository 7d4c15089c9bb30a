import { Check, LoaderCircle, X } from "lucide-react";
import { useDeferredValue, useEffect, useState } from "react";
import type { TurnEvent } from "../../../src/core/events.ts";
import { pause, readEvents } from "../../api/events.ts";
import { Markdown } from "../../ui/markdown.tsx";
import { Author, Files } from "./message.tsx";
import type { StoredFile, Turn } from "./types.ts";
import { refreshThread } from "./use-thread.ts";

const RECONNECT_MS = 1500;
const PAINT_GAP_MS = 40;

type StreamEvent = TurnEvent | { type: "start" | "done" | "error" };

interface ToolUse {
  call: string;
  tool: string;
  summary: string;
  failed?: boolean;
  output?: string;
}

interface Progress {
  text: string;
  tools: ToolUse[];
  files: StoredFile[];
  hasEnded?: boolean;
}

const NOTHING_YET: Progress = { text: "", tools: [], files: [] };

function advance(progress: Progress, event: StreamEvent): Progress {
  const { text, tools, files } = progress;
  switch (event.type) {
    // Each connection begins by telling all that has happened so far.
    case "start":
      return NOTHING_YET;
    case "reset":
      return { ...progress, text: "" };
    case "chunk":
      return { ...progress, text: text + event.text };
    case "tool":
      return { ...progress, tools: [...tools.filter(({ call }) => call !== event.call), event] };
    case "tool_result":
      return { ...progress, tools: tools.map((use) => (use.call === event.call ? { ...use, ...event } : use)) };
    case "file":
      return { ...progress, files: [...files, { ...event, url: `/api/v1/files/${event.id}` }] };
    case "done":
    case "error":
      return { ...progress, hasEnded: true };
    default:
      return progress;
  }
}

function useProgress({ turn_id, session_id }: Turn): Progress {
  const [shown, setShown] = useState(NOTHING_YET);
  useEffect(() => {
    const leaving = new AbortController();
    let progress = NOTHING_YET;
    const painter = setInterval(() => setShown(progress), PAINT_GAP_MS);
    async function follow() {
      while (!leaving.signal.aborted) {
        await readEvents<StreamEvent>(`/api/v1/turns/${turn_id}/stream`, leaving.signal, (event) => {
          progress = advance(progress, event);
        }).catch(() => {});
        if (progress.hasEnded) return refreshThread(session_id);
        await pause(RECONNECT_MS);
      }
    }
    void follow();
    return () => {
      leaving.abort();
      clearInterval(painter);
    };
  }, [turn_id, session_id]);
  return useDeferredValue(shown);
}

function ToolState({ failed }: ToolUse) {
  if (failed === undefined) return <LoaderCircle className="spin" aria-label="Running" />;
  return failed ? <X aria-label="Failed" /> : <Check aria-label="Done" />;
}

export function LiveTurn({ turn }: { turn: Turn }) {
  const { text, tools, files } = useProgress(turn);
  return (
    // Screen readers hear the reply once, when it is whole.
    <article className="message" aria-busy aria-live="off">
      <Author name={turn.agent}>
        <span className="working">Working…</span>
      </Author>
      {tools.map((use) => (
        <details key={use.call} className="tool">
          <summary>
            <ToolState {...use} />
            <span>{use.tool}</span>
            <span className="tool-summary truncate">{use.summary}</span>
          </summary>
          <pre>{[use.summary, use.output].filter(Boolean).join("\n\n")}</pre>
        </details>
      ))}
      {text && <Markdown text={text} streaming />}
      <Files files={files} />
    </article>
  );
}
