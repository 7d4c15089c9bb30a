// Asks a platform whose token this is, without connecting as the bot: a running gateway is not disturbed.
import { systemCode, UserError } from "../core/errors.ts";

const TIMEOUT_MS = 10_000;

type Settings = Record<string, unknown>;

interface Identity {
  ok?: boolean;
  result?: { username?: string };
  username?: string;
  user?: string;
  displayName?: string;
}

interface Probe {
  url: string;
  method?: "POST";
  authorization?: string;
  /** The setting that is wrong if the platform refuses. */
  key: string;
}

const base = (url: unknown) => String(url).replace(/\/+$/, "");

const PROBES: Partial<Record<string, (settings: Settings) => Probe[]>> = {
  telegram: ({ apiUrl, token }) => [{ key: "token", url: `${base(apiUrl)}/bot${token}/getMe` }],
  discord: ({ apiUrl, token }) => [
    { key: "token", url: `${base(apiUrl)}/v10/users/@me`, authorization: `Bot ${token}` },
  ],
  slack: ({ apiUrl, token, appToken }) => [
    { key: "token", method: "POST", url: `${base(apiUrl)}/auth.test`, authorization: `Bearer ${token}` },
    {
      key: "appToken",
      method: "POST",
      url: `${base(apiUrl)}/apps.connections.open`,
      authorization: `Bearer ${appToken}`,
    },
  ],
  webex: ({ apiUrl, token }) => [{ key: "token", url: `${base(apiUrl)}/people/me`, authorization: `Bearer ${token}` }],
  gitlab: ({ host, token }) => [{ key: "token", url: `${base(host)}/api/v4/user`, authorization: `Bearer ${token}` }],
};

async function ask(channel: string, { url, method, authorization, key }: Probe): Promise<Identity> {
  const headers = authorization ? { authorization } : undefined;
  const { host } = new URL(url);
  // The error's own text is left out, since it can quote the token.
  const response = await fetch(url, { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error) => {
    const why = systemCode(error.cause) ?? error.name;
    throw new UserError("unavailable", `${host} could not be reached (${why}). Check the network and the address.`);
  });
  if (response.status === 429 || response.status >= 500) {
    throw new UserError("unavailable", `${host} answered ${response.status}. Try again in a while.`);
  }
  const identity = (await response.json().catch(() => ({ ok: false }))) as Identity;
  if (response.ok && identity.ok !== false) return identity;
  throw new UserError("unauthorized", `${host} refused the ${channel} ${key}. Copy it again, or make a new one.`);
}

/** The bot's name. Undefined for a platform that is linked rather than given a token. */
export async function verifyCredentials(channel: string, settings: Settings): Promise<string | undefined> {
  const probes = PROBES[channel]?.(settings) ?? [];
  const [identity] = await Promise.all(probes.map((probe) => ask(channel, probe)));
  return (
    identity && (identity.result?.username ?? identity.username ?? identity.user ?? identity.displayName ?? "the bot")
  );
}
