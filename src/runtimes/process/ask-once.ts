import { JsonLines } from "./json-lines.ts";
import type { Child } from "./supervisor.ts";

const TIMEOUT_MS = 60_000;

interface Message {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

export type Call = <Result>(method: string, params: object) => Promise<Result>;

/** A few JSON-RPC calls, one at a time, to a process that is then ended. */
export async function askOnce<Result>(
  child: Child,
  work: (call: Call) => Promise<Result>,
  onNotification?: (params: unknown) => void,
): Promise<Result> {
  let settle: ((message: Message) => void) | undefined;
  let id = 0;
  const lines = new JsonLines<Message>(child, (message) => {
    if (!message.method) settle?.(message);
    else if (message.id === undefined) onNotification?.(message.params);
    else lines.send({ jsonrpc: "2.0", id: message.id, error: { code: -32601, message: "Method not found" } });
  });
  const ended = lines.ended.then(({ stderrTail }): Message => ({ error: { message: `It stopped: ${stderrTail}` } }));
  const call: Call = async <Reply>(method: string, params: object) => {
    lines.send({ jsonrpc: "2.0", id: ++id, method, params });
    const { result, error } = await Promise.race([new Promise<Message>((resolve) => (settle = resolve)), ended]);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result as Reply;
  };
  const timer = setTimeout(() => void child.stop(), TIMEOUT_MS);
  try {
    return await work(call);
  } finally {
    clearTimeout(timer);
    await child.stop();
  }
}
