import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { inProject } from "../lab.ts";
import { medianOf, settle, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import { TOKEN } from "../subjects/http.ts";

const PROGRAM = inProject("dist/trunkline.js");

/** From the spawn to the exit. */
function timeNode(args: string[], expected: string, home = ""): Promise<number> {
  const env = { PATH: process.env.PATH, TRUNKLINE_HOME: join(home, "trunkline"), TRUNKLINE_TOKEN: TOKEN };
  return medianOf(11, async () => {
    const startedAtMs = performance.now();
    const output = execFileSync(process.execPath, args, { env, encoding: "utf8" });
    if (!output.includes(expected)) throw new Error(`Expected "${expected}", but got "${output}".`);
    return performance.now() - startedAtMs;
  });
}

function command(name: string, args: string[], expected: string, targetMs: number): Scenario {
  return {
    name,
    title: `\`trunkline ${args.slice(0, name === "ask" ? 1 : 2).join(" ")}\``,
    unit: "ms",
    target: { value: targetMs },
    hasNoFloor: true,
    bare: { node: () => timeNode(["--print", "1"], "1") },
    measure(subject, lab) {
      const home = lab.newHome();
      return using(subject(lab, { runtime: "api", home }), async () => {
        await settle();
        return timeNode([PROGRAM, ...args], expected, home);
      });
    },
  };
}

/** The whole command is timed, the gateway's own answer included. */
export const commandScenarios = [
  command("help", ["--help"], "Usage:", 60),
  command("status", ["daemon", "status"], "is running", 150),
  command("ask", ["ask", "SAY[[answered]]"], "answered", 150),
];
