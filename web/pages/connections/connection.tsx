import type { ReactNode } from "react";
import { Badge, Notice, type Tone } from "../../ui/badge.tsx";
import { Remedy } from "../../ui/remedy.tsx";

const STATES: Record<string, [label: string, tone: Tone]> = {
  ok: ["working", "ok"],
  ready: ["ready", "ok"],
  connecting: ["connecting", "info"],
  joining: ["joining", "info"],
  degraded: ["degraded", "warn"],
  unverified: ["no sign-in found", "warn"],
  resting: ["at its limit", "warn"],
  refused: ["refused", "danger"],
  failed: ["failed", "danger"],
  missing: ["not set up", "danger"],
};

interface ConnectionProps {
  title: string;
  detail?: ReactNode;
  state: string;
  problem?: string;
  /** Nothing depends on it, so its problem is no alarm. */
  isSpare?: boolean;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Connection({ title, detail, state, problem, isSpare, actions, children }: ConnectionProps) {
  const [label, tone] = STATES[state] ?? [state, problem ? "warn" : "neutral"];
  const remedy = problem && <Remedy text={problem} />;
  return (
    <li className="connection">
      <div className="row">
        <div className="grow">
          <h3>{title}</h3>
          <p className="muted small">{(isSpare && remedy) || detail}</p>
        </div>
        <Badge tone={isSpare && problem ? "neutral" : tone}>{label}</Badge>
        {actions}
      </div>
      {remedy && !isSpare && <Notice tone={tone === "ok" ? "info" : tone}>{remedy}</Notice>}
      {children}
    </li>
  );
}
