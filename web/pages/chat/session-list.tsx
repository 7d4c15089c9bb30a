import "./session-list.css";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { MessagesSquare, Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, withParams } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { useViewer } from "../../api/viewer.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Input } from "../../ui/field.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { useSettled } from "../../ui/use-settled.ts";
import { handleOf } from "./message.tsx";
import { useOpenRequests } from "./requests.tsx";
import type { SessionPage } from "./types.ts";
import { HISTORY_PATH } from "./use-thread.ts";

export const SEARCH_FIELD = ".session-list input";

function useSessions(typed: string) {
  const q = useSettled(typed);
  useRefreshOn([HISTORY_PATH], ["started", "finished"]);
  return useInfiniteQuery({
    queryKey: [HISTORY_PATH, "pages", q],
    queryFn: ({ pageParam }) => api.get<SessionPage>(HISTORY_PATH, { q, offset: pageParam }),
    initialPageParam: 0,
    getNextPageParam: (page) => page.next_offset,
    placeholderData: keepPreviousData,
    // A session that moves up between two pages would be listed twice.
    select: ({ pages }) => [
      ...new Map(pages.flatMap((page) => page.sessions).map((one) => [one.session_id, one])).values(),
    ],
  });
}

function Details({ session: { agent, source, scope } }: { session: SessionPage["sessions"][number] }) {
  const { user } = useViewer();
  const whose = scope.startsWith("group:") ? "group" : handleOf(scope.replace(/^user:/, ""));
  return [agent, source !== "http" && source, scope !== `user:${user}` && whose].filter(Boolean).join(" · ");
}

export function SessionList({ openId, onPick }: { openId: string; onPick?(): void }) {
  const [typed, setTyped] = useState("");
  const query = useSessions(typed.trim());
  const { approvals, questions } = useOpenRequests();
  const waiting = new Set([...approvals, ...questions].map((request) => request.session_id));
  const nothing = typed.trim() ? (
    <Empty icon={SearchX} title="No message has these words" />
  ) : (
    <Empty icon={MessagesSquare} title="No conversations yet">
      Those from your chat apps and terminal show here too.
    </Empty>
  );
  return (
    <nav className="session-list" aria-label="Conversations">
      <Link to="/" className="button" onClick={onPick}>
        <Plus /> New chat
      </Link>
      <Input
        type="search"
        aria-label="Search messages"
        placeholder="Search messages"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className="session-rows">
        <Loaded query={query}>
          {(sessions) =>
            sessions.length === 0
              ? nothing
              : sessions.map((session) => (
                  <Link
                    key={session.session_id}
                    to={withParams(`/${encodeURIComponent(session.session_id)}`, { at: session.message_id })}
                    className="session-row"
                    aria-current={session.session_id === openId ? "page" : undefined}
                    onClick={onPick}
                  >
                    <span className="session-title truncate">{session.title || "Untitled"}</span>
                    {session.snippet && <span className="session-snippet">{session.snippet}</span>}
                    <span className="session-details">
                      <span className="grow truncate">
                        <Details session={session} />
                      </span>
                      {waiting.has(session.session_id) ? (
                        <Badge tone="warn">Waiting</Badge>
                      ) : (
                        <Time at={session.updated_at} />
                      )}
                    </span>
                  </Link>
                ))
          }
        </Loaded>
        {query.hasNextPage && (
          <Button variant="ghost" small busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
            Show more
          </Button>
        )}
      </div>
    </nav>
  );
}
