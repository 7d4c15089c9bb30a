import type { settingsSchema } from "../../../src/http/routes/settings.ts";
import type { Reply } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";

export const SETTINGS_PATH = "/api/v1/settings";
/** Everything that a saved config can change. */
export const AFTER_SAVE = [
  SETTINGS_PATH,
  "/agents",
  "/health",
  "/api/v1/usage",
  "/api/v1/tokens",
  "/api/v1/connections",
];

export type Settings = Reply<typeof settingsSchema>;
export type Entry = Record<string, unknown>;

export function useSettings() {
  return useApi<Settings>(SETTINGS_PATH, undefined, { staleTime: 0 });
}
