import { type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { PI } from "../clis.ts";
import { lostSession, modelFailure, statusIn, type Trouble } from "../driver/failures.ts";
import type { LinesEnd } from "../process/json-lines.ts";

const SIGNED_OUT = /no api key|no models? (selected|available)|authentication failed|oauth|\/login/i;
/** Node signs off a crash with its version. */
const NODE_VERSION = /^Node\.js v(\d+\.\d+)/m;
const OLDEST_NODE = "22.19";

/** Pi passes on a provider's error as text, most often with the status first. */
export function troubleIn(text: string): Trouble {
  return { text, status: statusIn(text) ?? (SIGNED_OUT.test(text) ? 401 : undefined) };
}

export function startFailure(end: LinesEnd, launch: Launch): RuntimeFailure | undefined {
  const text = end.stderrTail;
  const node = NODE_VERSION.exec(text)?.[1];
  if (node && node.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0) {
    const remedy = "install a newer one, or put its folder first in `runtimes.pi.env.PATH`";
    const message = `Pi needs Node ${OLDEST_NODE} or later, and found ${node}: ${remedy}.`;
    return new RuntimeFailure("not-installed", message, { cause: end });
  }
  if (/model .*(not found|ambiguous)/i.test(text)) return modelFailure(PI, launch, { status: 404, text });
  if (/session (id|file)/i.test(text)) return lostSession(PI, end);
  return SIGNED_OUT.test(text) ? modelFailure(PI, launch, { status: 401, text }) : undefined;
}
