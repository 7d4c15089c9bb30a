import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { Button } from "../../ui/button.tsx";
import { Select } from "../../ui/field.tsx";
import { count, dollars } from "../../ui/format.ts";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { type Usage, useUsage } from "./budgets.tsx";

const MEASURES = {
  cost_usd: { title: "Cost", format: dollars },
  tokens: { title: "Tokens", format: count },
  turns: { title: "Turns", format: count },
};
type Measure = keyof typeof MEASURES;

const HEIGHT = 150;
const dayFormat = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const dayName = (day = "") => dayFormat.format(new Date(day));

/** The next round number, so that the axis reads easily. */
function axisTop(highest: number): number {
  const step = 10 ** Math.floor(Math.log10(highest || 1));
  return (Math.ceil(highest / step) || 1) * step;
}

function Chart({ usage: { daily, total, agents }, measure }: { usage: Usage; measure: Measure }) {
  const { title, format } = MEASURES[measure];
  const top = axisTop(Math.max(...daily.map((day) => day[measure])));
  const slot = 100 / daily.length;
  const shares = Object.entries(agents).sort(([, a], [, b]) => b[measure] - a[measure]);
  const isEstimated = measure !== "turns" && total[measure === "tokens" ? "estimated_tokens" : "estimated_usd"] > 0;
  return (
    <>
      <p>
        <strong className="figure">{format(total[measure])}</strong>{" "}
        <span className="muted small">
          in {daily.length} days{isEstimated && ", partly estimated"}
        </span>
      </p>
      <svg className="chart" height={HEIGHT + 36} role="img" aria-label={`${title} for each day, up to ${format(top)}`}>
        <g transform="translate(0 16)">
          {[0, HEIGHT / 2, HEIGHT].map((y) => (
            <line key={y} x2="100%" y1={y} y2={y} />
          ))}
          {daily.map((day, index) => {
            const height = (day[measure] / top) * HEIGHT;
            const box = { x: `${(index + 0.15) * slot}%`, width: `${slot * 0.7}%`, y: HEIGHT - height, height };
            return (
              <rect key={day.day} rx="2" {...box}>
                <title>{`${dayName(day.day)}: ${format(day[measure])}`}</title>
              </rect>
            );
          })}
          <text y="-5">{format(top)}</text>
          <text y={HEIGHT + 16}>{dayName(daily[0]?.day)}</text>
          <text y={HEIGHT + 16} x="100%" textAnchor="end">
            Today
          </text>
        </g>
      </svg>
      <p className="muted small">{shares.map(([agent, sum]) => `${agent} ${format(sum[measure])}`).join(" · ")}</p>
    </>
  );
}

export function UsageCard() {
  const [measure, setMeasure] = useState<Measure>("cost_usd");
  const [days, setDays] = useState(30);
  const choices = (
    <>
      {(Object.keys(MEASURES) as Measure[]).map((id) => (
        <Button
          key={id}
          small
          variant={id === measure ? undefined : "ghost"}
          aria-pressed={id === measure}
          onClick={() => setMeasure(id)}
        >
          {MEASURES[id].title}
        </Button>
      ))}
      <Select
        className="small"
        aria-label="Period"
        value={days}
        onChange={(event) => setDays(Number(event.target.value))}
      >
        {[7, 30, 90].map((option) => (
          <option key={option} value={option}>
            {option} days
          </option>
        ))}
      </Select>
    </>
  );
  return (
    <Card title="Usage" actions={choices}>
      <Loaded query={useUsage(days)}>
        {(usage) =>
          usage.total.turns > 0 ? (
            <Chart usage={usage} measure={measure} />
          ) : (
            <Empty icon={ChartColumn} title="No usage in this period">
              Each turn adds its tokens and cost.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
