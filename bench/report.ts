import type { Scenario } from "./scenario.ts";

export interface Result {
  scenario: Scenario;
  trunkline: number;
  floor?: number;
  openClaw?: number;
  bare: Record<string, number>;
}

const HEADINGS = ["", "Trunkline", "Floor", "Bare", "OpenClaw", "Ratio", "Target", "Holds"];

export const format = (value: number) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

function judge({ scenario, trunkline, openClaw, bare }: Result): { ratio: string; target: string; holds: boolean } {
  const { target, unit, higherIsBetter } = scenario;
  const timesBetterThan = (other: number) => (higherIsBetter ? trunkline / other : other / trunkline);
  if (openClaw === undefined || target.timesOpenClaw === undefined) {
    const [bareFigure = Number.NaN] = Object.values(bare);
    const value = typeof target.value === "number" ? target.value : target.value(bareFigure);
    return { ratio: "", target: `${format(value)} ${unit}`, holds: timesBetterThan(value) >= 1 };
  }
  const ratio = timesBetterThan(openClaw);
  return { ratio: `${format(ratio)}×`, target: `${target.timesOpenClaw}×`, holds: ratio >= target.timesOpenClaw };
}

function cellsOf(result: Result): string[] {
  const { scenario, trunkline, floor, openClaw, bare } = result;
  const show = (value?: number) => (value === undefined ? "" : `${format(value)} ${scenario.unit}`);
  const bareFigures = Object.entries(bare).map(([label, value]) => `${show(value)} ${label}`);
  const { ratio, target, holds } = judge(result);
  const figures = [show(trunkline), show(floor), bareFigures.join(", "), show(openClaw)];
  return [scenario.title, ...figures, ratio, target, holds ? "yes" : "no"];
}

/** An aligned Markdown table, without the columns that no row fills. */
export function markdownTable(headings: string[], rows: string[][]): string {
  const columns = headings
    .map((heading, index) => ({ heading, cells: rows.map((row) => row[index] ?? "") }))
    .filter(({ cells }) => cells.some(Boolean))
    .map(({ heading, cells }) => {
      const width = Math.max(...[heading, ...cells].map((cell) => cell.length));
      return [heading, "-".repeat(width), ...cells].map((cell) => cell.padEnd(width));
    });
  const lineAt = (index: number) => `| ${columns.map((column) => column[index]).join(" | ")} |`;
  return Array.from({ length: rows.length + 2 }, (_, index) => lineAt(index)).join("\n");
}

export const tableOf = (results: Result[]) => markdownTable(HEADINGS, results.map(cellsOf));
