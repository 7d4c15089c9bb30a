import { RotateCw, X } from "lucide-react";
import type { deliveryList } from "../../../src/http/routes/activity.ts";
import { api, type Reply } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button, IconButton } from "../../ui/button.tsx";
import { Card } from "../../ui/page.tsx";
import { Failed } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";

const PATH = "/api/v1/deliveries";
/** A message that belongs to no turn, or is still being tried, causes no event. */
const POLL_MS = 10_000;

export function Deliveries() {
  useRefreshOn([PATH], ["delivered", "undelivered"]);
  const { data, error, refetch } = useApi<Reply<typeof deliveryList>>(PATH, undefined, { refetchInterval: POLL_MS });
  const retry = useAction((id: string) => api.post(`${PATH}/${id}/retry`), { refreshes: [PATH] });
  const discard = useAction((id: string) => api.delete(`${PATH}/${id}`), { refreshes: [PATH] });
  if (!data) return error && <Failed error={error} onRetry={refetch} />;
  if (data.deliveries.length === 0) return null;
  return (
    <Card title="Not delivered" description="These messages have not reached their chats.">
      <ul className="list">
        {data.deliveries.map(({ id, state, address, preview, error: reason, created_at }) => (
          <li key={id} className="row">
            <div className="grow">
              <div className="truncate">{preview}</div>
              <div className="muted small">
                {address} · <Time at={created_at} /> · {reason}
              </div>
            </div>
            {state === "retrying" ? (
              <Badge tone="warn">trying again</Badge>
            ) : (
              <>
                <Button small icon={RotateCw} disabled={retry.isPending} onClick={() => retry.mutate(id)}>
                  Retry
                </Button>
                <IconButton small icon={X} label="Give up" onClick={() => discard.mutate(id)} />
              </>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}
