// Which hosts a sandbox may reach.
import type { Launch } from "../../core/runtime.ts";
import { baseUrlOf } from "../driver/launch.ts";

const LOOPBACK = /^(?:127\.0\.0\.1|localhost):(\d+)$/;

/** Where each CLI finds its model when nothing says otherwise. */
const MODEL_HOSTS: Record<string, string[]> = {
  claude: ["api.anthropic.com"],
  codex: ["api.openai.com", "chatgpt.com"],
  gemini: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
  copilot: ["*.githubcopilot.com", "api.github.com"],
  opencode: ["opencode.ai", "models.dev"],
};

function hostOf(address: string): string {
  const { hostname, port, protocol } = new URL(address);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

function modelHosts(runtime: string, { provider, env }: Launch): string[] {
  if (provider) return [hostOf(baseUrlOf(provider))];
  const named = Object.entries(env).filter(
    ([name, value]) => /^(ANTHROPIC|OPENAI|GOOGLE_GEMINI|COPILOT_PROVIDER)_BASE_URL$/.test(name) && URL.canParse(value),
  );
  return [...named.map(([, url]) => hostOf(url)), ...(MODEL_HOSTS[runtime] ?? []).map((host) => `${host}:443`)];
}

/** Beyond the listed ones. The `api` runtime makes these calls from the gateway, so its tools need none. */
export function runtimeHosts(runtime: string, launch: Launch, toolsUrl: string): string[] {
  if (runtime === "api") return [];
  const servers = Object.values(launch.mcpServers).flatMap((server) => ("url" in server ? hostOf(server.url) : []));
  return [...modelHosts(runtime, launch), hostOf(toolsUrl), ...servers];
}

export function loopbackPorts(hosts: string[]): number[] {
  return [...new Set(hosts.flatMap((host) => LOOPBACK.exec(host)?.slice(1).map(Number) ?? []))];
}
