import type { Lab } from "./lab.ts";
import type { Subject } from "./subjects/subject.ts";

/** Works out the target from the first bare figure of the same run. */
type FromBare = (bare: number) => number;

/** One row of the table. */
export interface Scenario {
  /** Picks it on the command line. */
  name: string;
  title: string;
  unit: string;
  higherIsBetter?: boolean;
  /** `timesOpenClaw` decides when OpenClaw is in the run; otherwise `value`, which is its scale on two cores. */
  target: { value: number | FromBare; timesOpenClaw?: number };
  /** The floor has no such feature. */
  hasNoFloor?: boolean;
  /** Run for Trunkline, the floor and OpenClaw in turn. */
  measure(subject: Subject, lab: Lab): Promise<number>;
  /** The same work with no server in front, by label. */
  bare?: Record<string, (lab: Lab) => Promise<number>>;
}
