import "./chat.css";
import { useEffect, useState } from "react";
import { useLocation } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import { Dialog } from "../../ui/dialog.tsx";
import { Conversation } from "./conversation.tsx";
import { SEARCH_FIELD, SessionList } from "./session-list.tsx";

/** Not `randomUUID`, which browsers withhold from a gateway reached over plain HTTP. */
function newSessionId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return `web-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

export default function Chat() {
  const [, navigate] = useLocation();
  // The router's own parameters are half decoded, which would garble an id with a "%" in it.
  const openId = decodeURIComponent(usePathname().split("/")[3] ?? "");
  // A new chat has its id from the start, so that it stays on screen as it becomes a session.
  const [nextId, setNextId] = useState(newSessionId);
  if (openId === nextId) setNextId(newSessionId());
  const id = openId || nextId;
  const [isListOpen, setListOpen] = useState(false);

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (!event.ctrlKey && !event.metaKey) return;
      const key = event.key.toLowerCase();
      if (key === "k") document.querySelector<HTMLElement>(SEARCH_FIELD)?.focus();
      else if (key === "o" && event.shiftKey) navigate("/");
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [navigate]);

  return (
    <div className="chat">
      <div className="chat-sidebar wide-only">
        <SessionList openId={openId} />
      </div>
      <Dialog open={isListOpen} onClose={() => setListOpen(false)} title="Conversations">
        <SessionList openId={openId} onPick={() => setListOpen(false)} />
      </Dialog>
      <Conversation key={id} id={id} isNew={!openId} onShowList={() => setListOpen(true)} />
    </div>
  );
}
