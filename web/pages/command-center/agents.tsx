import type { ReactNode } from "react";
import { useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";
import type { Agent } from "../chat/types.ts";

export const AGENTS_PATH = "/agents";

export function AgentsCard({ actions }: { actions?: ReactNode }) {
  return (
    <Card title="Agents" actions={actions}>
      <Loaded query={useApi<Agent[]>(AGENTS_PATH)}>
        {(agents) => (
          <ul className="list" aria-label="Agents">
            {agents.map(({ id, name, runtime, model, mode, active }) => (
              <li key={id} className="row">
                <div className="grow">
                  <h3 className="truncate">{name}</h3>
                  <p className="muted small truncate">{[runtime, model, mode].filter(Boolean).join(" · ")}</p>
                </div>
                {active > 0 ? <Badge tone="info">{active} running</Badge> : <Badge>idle</Badge>}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
