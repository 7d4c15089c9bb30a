import { Webhook } from "lucide-react";
import { useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { BASE, POLLING, SOURCES } from "./scheduler.ts";

type Hook = { id: string; event: string; source: string; enabled: boolean } & Partial<
  Record<"agent" | "matcher" | "prompt" | "command" | "url", string>
>;

function HookRow({ hook: { id, event, source, enabled, agent, matcher, prompt, command, url } }: { hook: Hook }) {
  const facts = [agent, matcher && `matches ${matcher}`, `defined in ${SOURCES[source]}`];
  // The rest of a webhook's address is often its secret.
  const target = url && `POST to ${new URL(url).origin}`;
  return (
    <li className="job-summary">
      <div className="row">
        <strong>{id}</strong>
        <Badge tone={enabled ? "ok" : "neutral"}>{enabled ? "active" : "disabled"}</Badge>
        <Badge tone="info">{event}</Badge>
      </div>
      <p>{command ? <code>{command}</code> : (prompt ?? target)}</p>
      <p className="muted small">{facts.filter(Boolean).join(" · ")}</p>
    </li>
  );
}

export function Hooks() {
  return (
    <Loaded query={useApi<{ hooks: Hook[] }>(`${BASE}/hooks`, undefined, POLLING)}>
      {({ hooks }) =>
        hooks.length === 0 ? (
          <Empty icon={Webhook} title="No hooks yet">
            A hook runs at start-up, at shutdown, or around a turn or a tool. Add one with{" "}
            <code>trunkline hook add</code>.
          </Empty>
        ) : (
          <Card>
            <ul className="list">
              {hooks.map((hook) => (
                <HookRow key={`${hook.source}:${hook.id}`} hook={hook} />
              ))}
            </ul>
          </Card>
        )
      }
    </Loaded>
  );
}
