// Sign-in links, pairing and tokens. They live in the database, so these commands go through a gateway.
import { runningClient } from "../client.ts";
import { callGateway } from "../connect.ts";
import { note, print, printJson, printList } from "../output.ts";

export async function login({ user }: { user?: string }): Promise<void> {
  const { url } = await runningClient().post<{ url: string }>("/api/v1/auth/links", { user });
  note("Open this link within five minutes. It works once.");
  print(url);
}

export async function approve(code: string | undefined, options: { role?: string; user?: string; json?: boolean }) {
  const { role, user, json } = options;
  if (code === undefined) {
    type Waiting = { code: string; identity: string; name: string };
    const { requests } = await callGateway<{ requests: Waiting[] }>("GET", "/api/v1/pairing");
    return printList(requests, json, (request) => [request.code, request.identity, request.name]);
  }
  const path = `/api/v1/pairing/${encodeURIComponent(code)}`;
  const paired = await callGateway<{ user: string; identity: string }>("POST", path, { role, user });
  return json ? printJson(paired) : print(`Let ${paired.identity} in as ${paired.user}.`);
}

export async function token(
  user: string | undefined,
  { label, peer, revoke, json }: { label?: string; peer?: boolean; revoke?: string; json?: boolean },
) {
  if (revoke !== undefined) {
    await callGateway("DELETE", `/api/v1/tokens/${encodeURIComponent(revoke)}`);
    return json ? printJson({ revoked: revoke }) : print(`Revoked ${revoke}.`);
  }
  if (user === undefined) {
    type Listed = Record<"id" | "kind" | "user" | "label" | "created_at", string>;
    const { tokens } = await callGateway<{ tokens: Listed[] }>("GET", "/api/v1/tokens");
    return printList(tokens, json, (one) => [one.id, one.kind, one.user, one.created_at, one.label]);
  }
  const made = await callGateway<{ id: string; token: string }>("POST", "/api/v1/tokens", { user, label, peer });
  note(`Token ${made.id} has the rights of ${user}. It is shown only this once.`);
  return json ? printJson(made) : print(made.token);
}
