import "./budgets.css";
import type { ReactNode } from "react";
import type { usageReport } from "../../../src/http/routes/usage.ts";
import { api, type Reply } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Button } from "../../ui/button.tsx";
import { count, dollars } from "../../ui/format.ts";
import { Card } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";

export const USAGE_PATH = "/api/v1/usage";
export type Usage = Reply<typeof usageReport>;

const TONES = { ok: "accent", warning: "warn", stopped: "danger" };

export function useUsage(days = 30) {
  return useApi<Usage>(USAGE_PATH, { days });
}

function Budget({ budget: { subject, period, unit, limit, spent, state } }: { budget: Usage["budgets"][number] }) {
  const isOwner = useViewer().role === "owner";
  const lift = useAction(() => api.post(`${USAGE_PATH}/lift`, { subject }), { refreshes: [USAGE_PATH] });
  const amounts =
    unit === "usd" ? `${dollars(spent)} of ${dollars(limit)}` : `${count(spent)} of ${count(limit)} tokens`;
  return (
    <li className="budget" data-tone={TONES[state]}>
      <div className="row small">
        <span className="grow truncate budget-subject">
          {subject === "unattended" ? "Jobs and webhooks" : subject.replace(":", " ")}
        </span>
        <span className="muted">
          {amounts} {period === "daily" ? "today" : "this month"}
        </span>
      </div>
      <svg height="6" aria-hidden="true">
        <rect width="100%" height="6" rx="3" />
        <rect width={`${Math.min(100, (spent / limit) * 100)}%`} height="6" rx="3" />
      </svg>
      {state === "stopped" && (
        <div className="row small">
          <span className="grow">Used up, so new turns are refused.</span>
          {isOwner && (
            <Button small busy={lift.isPending} onClick={() => lift.mutate()}>
              Lift
            </Button>
          )}
        </div>
      )}
    </li>
  );
}

export function BudgetsCard({ actions }: { actions?: ReactNode }) {
  return (
    <Card title="Budgets" actions={actions}>
      <Loaded query={useUsage()}>
        {({ budgets }) =>
          budgets.length === 0 ? (
            <p className="muted">No cap is set.</p>
          ) : (
            <ul className="list">
              {budgets.map((budget) => (
                <Budget key={budget.subject + budget.period + budget.unit} budget={budget} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
