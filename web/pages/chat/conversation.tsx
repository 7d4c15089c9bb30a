import { MessagesSquare, Plus } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { IconButton } from "../../ui/button.tsx";
import { Loaded } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";
import { Composer } from "./composer.tsx";
import { ConversationActions } from "./conversation-actions.tsx";
import { Pickers } from "./pickers.tsx";
import { Transcript } from "./transcript.tsx";
import type { Agent, Settings } from "./types.ts";
import { refreshThread, sessionPath, useAsides, useThread } from "./use-thread.ts";
import { useUploads } from "./use-uploads.ts";
import { Welcome } from "./welcome.tsx";

const MODES_UPWARDS = ["restricted", "ask", "yolo"];

/** What a chat that is not a session yet would begin with. */
function useFirstSettings(wish: Partial<Settings>): Settings | undefined {
  const { max_mode } = useViewer();
  const agents = useApi<Agent[]>("/agents").data;
  const agent = agents?.find(({ id }) => id === wish.agent) ?? agents?.find((one) => one.default) ?? agents?.[0];
  if (!agent) return undefined;
  const keepsRuntime = (wish.runtime ?? agent.runtime) === agent.runtime;
  const mode = MODES_UPWARDS.find((one) => one === agent.mode || one === max_mode) ?? agent.mode;
  return { agent: agent.id, runtime: agent.runtime, model: (keepsRuntime && agent.model) || "default", mode, ...wish };
}

/** As on the gateway, another agent brings its own settings, and another runtime its own model. */
function withChange({ model, ...rest }: Partial<Settings>, change: Partial<Settings>): Partial<Settings> {
  if (change.agent) return change;
  return change.runtime || !model ? { ...rest, ...change } : { ...rest, model, ...change };
}

export function Conversation({ id, isNew, onShowList }: { id: string; isNew: boolean; onShowList(): void }) {
  const [, navigate] = useLocation();
  const [wish, setWish] = useState<Partial<Settings>>({});
  const firstSettings = useFirstSettings(wish);
  const { query, earlier } = useThread(id, !isNew);
  const { asides, follow } = useAsides(id, query.dataUpdatedAt);
  const [sentCount, setSentCount] = useState(0);
  const session = query.data?.session;
  const settings = session ?? firstSettings;
  const running = session?.open_turns.find(({ state }) => state === "running");

  const apply = (change: Partial<Settings>) => api.patch(sessionPath(id), change);
  const ensureSession = async () => isNew && api.post("/api/v1/sessions/create", { session_id: id, ...wish });
  const uploads = useUploads(id, ensureSession);
  const changing = useAction(apply, { refreshes: [sessionPath(id)] });
  const change = (to: Partial<Settings>) => (isNew ? setWish(withChange(wish, to)) : changing.mutate(to));
  const stopping = useAction((turnId: string) => api.post(`/api/v1/turns/${turnId}/cancel`));

  async function send(text: string, attachments?: string[]): Promise<void> {
    await ensureSession();
    const { turn_id } = await api.post<{ turn_id: string }>(`${sessionPath(id)}/turns`, { query: text, attachments });
    if (isNew) navigate(`/${id}`);
    setSentCount((count) => count + 1);
    follow(turn_id);
    void refreshThread(id);
  }

  const press = (text: string) => void send(text).catch(toast.error);
  const welcome = settings && <Welcome settings={settings} onChange={change} onSend={press} />;
  return (
    <section
      className="conversation"
      aria-label="Conversation"
      data-dropping={uploads.isDropping || undefined}
      {...uploads.dropZone}
    >
      <header className="conversation-bar glass">
        <IconButton className="phone-only" icon={MessagesSquare} label="Conversations" onClick={onShowList} />
        <h1 className="grow truncate">{session?.title || (isNew ? "New chat" : "Chat")}</h1>
        {session?.title && <ConversationActions id={id} title={session.title} />}
        <Link to="/" className="button phone-only" data-variant="ghost" data-square aria-label="New chat">
          <Plus />
        </Link>
      </header>
      {isNew ? (
        <div className="transcript">{welcome}</div>
      ) : (
        <Loaded query={query}>
          {(thread) => (
            <Transcript
              thread={thread}
              asides={asides}
              sentCount={sentCount}
              whenEmpty={welcome}
              earlier={earlier}
              onPress={press}
              onCancel={stopping.mutate}
            />
          )}
        </Loaded>
      )}
      <Composer
        draftKey={isNew ? "draft" : `draft:${id}`}
        agent={settings?.agent}
        uploads={uploads}
        onSend={send}
        onStop={running && (() => stopping.mutate(running.turn_id))}
      >
        {settings && <Pickers settings={settings} onChange={change} />}
      </Composer>
    </section>
  );
}
