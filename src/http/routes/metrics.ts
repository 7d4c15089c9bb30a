import type { ChannelHub } from "../../channels/hub.ts";
import type { TurnExtension } from "../../sessions/extension.ts";
import type { Pipeline } from "../../sessions/index.ts";
import { type Route, route } from "../route.ts";

const MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8";

type Labels = Record<string, string>;
type Sample = [labels: Labels, value: number];

function family(name: string, type: "counter" | "gauge", help: string, samples: Sample[] | number): string {
  const lines = (typeof samples === "number" ? [[{}, samples] as Sample] : samples).map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
    return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}

/** The route, and the extension that counts for it. Counters start again with the process, as Prometheus expects. */
export function metrics(
  parts: Pick<Pipeline, "store" | "executor" | "approvals" | "outbox"> & { channels: ChannelHub },
) {
  const { store, executor, approvals, outbox, channels } = parts;
  const totals = new Map<string, { labels: Labels; turns: number; seconds: number; tokens: number }>();

  const extension: TurnExtension = {
    onFinish({ agent, runtime, state, usage, startedAtMs }) {
      store.afterCommit(() => {
        const key = `${agent} ${runtime} ${state}`;
        const total = totals.get(key) ?? { labels: { agent, runtime, state }, turns: 0, seconds: 0, tokens: 0 };
        total.turns++;
        total.seconds += (Date.now() - (startedAtMs ?? Date.now())) / 1000;
        total.tokens += (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0);
        totals.set(key, total);
      });
    },
  };

  function render(): string {
    const counted = (field: "turns" | "seconds" | "tokens") =>
      [...totals.values()].map((total): Sample => [total.labels, total[field]]);
    const accounts = channels
      .statuses()
      .map(({ channel, account, state }): Sample => [{ channel, account }, Number(state === "ok")]);
    const { user, system } = process.cpuUsage();
    return [
      family("trunkline_turns_total", "counter", "Turns that have ended.", counted("turns")),
      family("trunkline_turn_seconds_total", "counter", "The time that they ran.", counted("seconds")),
      family("trunkline_tokens_total", "counter", "The tokens that runtimes reported for them.", counted("tokens")),
      family("trunkline_turns_running", "gauge", "Turns that are running.", executor.running.length),
      family("trunkline_turns_queued", "gauge", "Turns that wait.", executor.queue.depth),
      family(
        "trunkline_approvals_open",
        "gauge",
        "Approvals and questions that wait for a person.",
        approvals.open.length,
      ),
      family(
        "trunkline_chats_undelivered",
        "gauge",
        "Chats with a message still to send.",
        outbox.pendingLanes().length,
      ),
      family("trunkline_channel_up", "gauge", "Whether a bot is receiving.", accounts),
      family("process_resident_memory_bytes", "gauge", "The gateway's own memory.", process.memoryUsage.rss()),
      family("process_cpu_seconds_total", "counter", "The gateway's own CPU time.", (user + system) / 1e6),
      family("process_start_time_seconds", "gauge", "When it started.", Math.round(performance.timeOrigin / 1000)),
    ].join("");
  }

  const routes: Route[] = [
    route("GET /metrics", {
      summary: "Figures for Prometheus",
      access: "owner",
      reply: "text/plain",
      handle: ({ context }) => context.body(render(), 200, { "content-type": MEDIA_TYPE }),
    }),
  ];
  return { extension, routes };
}
