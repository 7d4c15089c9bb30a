import { type Launch, RuntimeFailure } from "../../core/runtime.ts";
import { type CliIdentity, crash, lostSession, modelFailure, tooOld } from "../driver/failures.ts";
import type { LinesEnd } from "../process/json-lines.ts";

export const PI: CliIdentity = {
  id: "pi",
  title: "Pi",
  install: "npm install -g @earendil-works/pi-coding-agent",
  signIn: "run `pi` and then /login",
};

const SIGNED_OUT = /no api key|no models? (selected|available)|authentication failed|oauth|\/login/i;
/** Node signs off a crash with its version. */
const NODE_VERSION = /^Node\.js v(\d+\.\d+)/m;
const OLDEST_NODE = "22.19";

/** Pi passes on a provider's error as text, most often with the status first. */
export function errorFailure(text: string, launch: Launch): RuntimeFailure {
  const status = Number(/(?:^|\(|"code": ?|status:? )([45]\d\d)\b/.exec(text)?.[1]) || undefined;
  return modelFailure(PI, launch, { status: status ?? (SIGNED_OUT.test(text) ? 401 : undefined), text });
}

export function exitFailure(end: LinesEnd, launch: Launch): RuntimeFailure {
  const text = end.stderrTail;
  const node = NODE_VERSION.exec(text)?.[1];
  if (node && node.localeCompare(OLDEST_NODE, "en", { numeric: true }) < 0) {
    const remedy = "install a newer one, or put its folder first in `runtimes.pi.env.PATH`";
    const message = `Pi needs Node ${OLDEST_NODE} or later, and found ${node}: ${remedy}.`;
    return new RuntimeFailure("not-installed", message, { cause: end });
  }
  if (/unknown option/i.test(text)) return tooOld(PI, end);
  if (/model .*(not found|ambiguous)/i.test(text)) return modelFailure(PI, launch, { status: 404, text });
  if (/session (id|file)/i.test(text)) return lostSession(PI, end);
  return SIGNED_OUT.test(text) ? modelFailure(PI, launch, { status: 401, text }) : crash(PI, end);
}
