import type { jobView, runView } from "../../../src/http/job-view.ts";
import type { Reply } from "../../api/client.ts";
import type { Tone } from "../../ui/badge.tsx";

export type Job = Reply<typeof jobView>;
export type Run = Reply<typeof runView>;

export const BASE = "/api/v1/scheduler";
export const pathOf = ({ id }: { id: string }) => `${BASE}/jobs/${encodeURIComponent(id)}`;

/** A skipped run, or an edit to a file, causes no event. */
export const POLLING = { refetchInterval: 10_000 };

export const TONES: Record<Job["status"] | Run["status"], Tone> = {
  active: "ok",
  paused: "warn",
  disabled: "neutral",
  finished: "neutral",
  checking: "info",
  running: "info",
  done: "ok",
  quiet: "neutral",
  skipped: "warn",
  failed: "danger",
  cancelled: "neutral",
};

export const SOURCES: Record<string, string> = { config: "the config", file: "a workspace file" };
