// What the task board and the reading list share: a card that an agent can work on.
import { LoaderCircle } from "lucide-react";
import { Link } from "wouter";
import type { TurnState } from "../../src/core/turn.ts";
import { useViewer } from "../api/viewer.ts";
import { Badge } from "./badge.tsx";

export interface BoardCard {
  id: string;
  scope: string;
  created_at: string;
  work?: { session_id: string; agent: string; state: TurnState; error?: string };
}

export const isBeingWorkedOn = ({ work }: BoardCard) => work?.state === "queued" || work?.state === "running";

/** Owners see everyone's cards, but hand over only their own. */
export function useIsMine({ scope }: BoardCard): boolean {
  return scope === `user:${useViewer().user}`;
}

export function Work({ card }: { card: BoardCard }) {
  if (!card.work) return null;
  const { agent, state, error, session_id } = card.work;
  const isBusy = isBeingWorkedOn(card);
  const endTone = state === "done" ? "ok" : "danger";
  return (
    <div className="row small">
      <Badge tone={isBusy ? "info" : endTone}>
        {isBusy && <LoaderCircle className="spin" />}
        {agent}: {state}
      </Badge>
      <Link href={`~/ui/chat/${encodeURIComponent(session_id)}`}>{isBusy ? "Watch" : "See the result"}</Link>
      {error && <p className="excerpt">{error}</p>}
    </div>
  );
}
