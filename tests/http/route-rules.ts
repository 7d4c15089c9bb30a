// Who may call each route. The walk fails for a route that is missing here, so opening one is decided twice.

/** The status with which each caller is refused. Whoever is not named gets through. */
const ANYONE = {};
const USERS = { nobody: 401, peer: 401 };
const USERS_AND_PEERS = { nobody: 401 };
const MEMBERS = { ...USERS, guest: 403 };
const TRUSTED = { ...MEMBERS, member: 403 };
const OWNERS = { ...TRUSTED, trusted: 403 };
/** The object is Ana's, and looks like none at all to the others. */
const HERS = { ...USERS, guest: 404, member: 404, trusted: 404 };
/** A request's id is shown in group chats, so its refusal says who may answer. */
const HERS_TO_ANSWER = OWNERS;
/** The route wants a proof of its own, for which no token stands in. */
const OWN_PROOF = { ...USERS, guest: 401, member: 401, trusted: 401, owner: 401 };
const OWN_PROOF_OR_OWNER = { ...OWN_PROOF, owner: undefined };

export const PUBLIC_RULES = [ANYONE, OWN_PROOF, OWN_PROOF_OR_OWNER];

const command = { query: "/status" };
const job = { name: "tea", task: "Make tea", schedule: "0 9 1 1 *" };
const pid = { pid: process.pid };

function board(path, id, verb) {
  return {
    [`GET ${path}`]: [USERS],
    [`POST ${path}`]: [USERS, { body: { title: "A card" } }],
    [`GET ${path}/{id}`]: [HERS, { id }],
    [`PATCH ${path}/{id}`]: [HERS, { id, body: {} }],
    [`POST ${path}/{id}/${verb}`]: [{ ...HERS, owner: 403 }, { id }],
    [`DELETE ${path}/{id}`]: [HERS, { id }],
  };
}

function notes(path, { id, version }) {
  return {
    [`GET ${path}`]: [USERS],
    [`POST ${path}`]: [USERS, { body: { content: "A note" } }],
    [`GET ${path}/{id}`]: [HERS, { id }],
    [`PATCH ${path}/{id}`]: [HERS, { id, body: { version } }],
    [`DELETE ${path}/{id}`]: [HERS, { id }],
  };
}

/**
 * Each route's rule, and the call to try: `id` fills the path, and `gives` is the status of one that gets through, if
 * that is no success. Callers go in this order, so what is used up comes last.
 */
export function routeRules(hers) {
  const session = { id: "hers", body: command };
  const document = { body: { content: "" } };
  return {
    "GET /": [ANYONE, { gives: 302 }],
    "GET /ui": [ANYONE],
    "GET /ui/{path}": [ANYONE],
    "GET /health": [ANYONE],
    "GET /api/v1/config": [ANYONE],
    "GET /.well-known/agent-card.json": [ANYONE],
    "POST /api/v1/auth/codes": [ANYONE, { body: { user: "none" } }],
    "POST /api/v1/auth/codes/verify": [OWN_PROOF, { body: { user: "ana", code: "000000" } }],
    "GET /login": [OWN_PROOF, { query: "code=wrong" }],
    "GET /mcp": [OWN_PROOF],
    "POST /mcp": [OWN_PROOF],
    "POST /webhook/{agent}": [OWN_PROOF_OR_OWNER, { id: "main" }],
    "POST /webhook/{agent}/{source}": [OWN_PROOF, { id: "main/signed" }],

    "GET /api/v1/openapi.json": [USERS],
    "GET /api/v1/auth/me": [USERS],
    "POST /api/v1/auth/logout": [USERS],
    "GET /agents": [USERS],
    "GET /v1/models": [USERS],
    "GET /api/v1/models": [USERS],
    "GET /api/v1/runtimes": [USERS],
    "GET /api/v1/commands": [USERS],
    "GET /api/v1/connections": [USERS],
    "GET /api/v1/stats": [USERS],
    "GET /api/v1/events": [USERS],
    "GET /usage": [USERS],
    "GET /api/v1/usage": [USERS],
    "GET /mesh": [USERS],
    "POST /mesh/task": [USERS, { body: { peer: "none", message: "hi" }, gives: 404 }],
    "POST /a2a": [USERS_AND_PEERS],
    "POST /task": [USERS, { body: { message: " " }, gives: 400 }],
    "POST /v1/chat/completions": [USERS, { body: { model: "main", messages: [{ role: "user" }] }, gives: 400 }],

    "POST /api/v1/sessions/create": [USERS],
    "GET /api/v1/sessions/{id}": [HERS, session],
    "PATCH /api/v1/sessions/{id}": [HERS, session],
    "POST /api/v1/sessions/{id}/execute": [HERS, session],
    "POST /api/v1/sessions/{id}/stream": [HERS, session],
    "POST /api/v1/sessions/{id}/turns": [HERS, session],
    "POST /api/v1/sessions/{id}/files": [HERS, { id: "hers", query: "name=a.txt" }],
    "GET /api/v1/files/{id}": [{ ...HERS, peer: 404 }, { id: hers.file }],
    "GET /api/v1/history/sessions": [USERS, { query: "q=pelican" }],
    "GET /api/v1/history/sessions/{id}/messages": [HERS, session],
    "PATCH /api/v1/history/sessions/{id}": [HERS, { id: "hers", body: { title: "pelican" } }],
    "GET /api/v1/turns/{id}": [HERS, { id: hers.turn }],
    "GET /api/v1/turns/{id}/stream": [HERS, { id: hers.turn }],
    "GET /api/v1/turns/{id}/diff": [HERS, { id: hers.turn }],
    "POST /api/v1/turns/{id}/cancel": [HERS, { id: hers.turn }],
    "GET /api/v1/activity": [USERS],
    "GET /api/v1/activity/{id}": [HERS, { id: hers.turn }],
    "GET /api/v1/approvals": [USERS],
    "POST /api/v1/approvals/{id}": [HERS_TO_ANSWER, { id: hers.approval, body: { decision: "deny" } }],
    "POST /api/v1/questions/{id}": [HERS_TO_ANSWER, { id: hers.question, body: { answer: "No" } }],
    "GET /api/v1/deliveries": [USERS],
    "POST /api/v1/deliveries/{id}/retry": [HERS, { id: hers.deliveries[0] }],
    "DELETE /api/v1/deliveries/{id}": [HERS, { id: hers.deliveries[1] }],

    "GET /api/v1/background-tasks": [USERS],
    "POST /api/v1/background-tasks": [USERS, { body: { prompt: " " }, gives: 400 }],
    "GET /api/v1/background-tasks/{id}": [HERS, { id: hers.background }],
    "DELETE /api/v1/background-tasks/{id}": [HERS, { id: hers.background }],
    "GET /crons": [USERS],
    "GET /api/v1/scheduler/status": [USERS],
    "POST /api/v1/scheduler/preview": [USERS, { body: job }],
    "GET /api/v1/scheduler/jobs": [USERS],
    "POST /api/v1/scheduler/jobs": [MEMBERS, { body: job }],
    "GET /api/v1/scheduler/jobs/{id}": [HERS, { id: hers.job }],
    "PUT /api/v1/scheduler/jobs/{id}": [HERS, { id: hers.job }],
    "POST /api/v1/scheduler/jobs/{id}/pause": [HERS, { id: hers.job }],
    "POST /api/v1/scheduler/jobs/{id}/resume": [HERS, { id: hers.job }],
    "POST /api/v1/scheduler/jobs/{id}/run": [HERS, { id: hers.job }],
    "GET /api/v1/scheduler/jobs/{id}/results": [HERS, { id: hers.job }],
    "GET /api/v1/scheduler/jobs/{id}/logs": [HERS, { id: hers.job }],
    "DELETE /api/v1/scheduler/jobs/{id}": [HERS, { id: hers.job }],

    ...board("/api/v1/tasks", hers.task, "assign"),
    ...board("/api/v1/content", hers.reading, "summarise"),
    ...notes("/api/v1/wiki", hers.wiki),
    ...notes("/api/v1/brain", hers.brain),
    "GET /api/v1/persona": [USERS],
    "PUT /api/v1/persona": [TRUSTED, { ...document, query: "file=AGENTS.md" }],
    "GET /api/v1/memory": [USERS, { query: "private=true" }],
    "PUT /api/v1/memory": [TRUSTED, document],
    "GET /api/v1/skills": [USERS],
    "GET /api/v1/skills/{name}": [USERS, { id: "tea" }],
    "PUT /api/v1/skills/{name}": [TRUSTED, { ...document, id: "tea", gives: 409 }],
    "DELETE /api/v1/skills/{name}": [TRUSTED, { gives: 404 }],

    "GET /metrics": [OWNERS],
    "GET /api/v1/scheduler/hooks": [OWNERS],
    "POST /api/v1/wiki/compile": [OWNERS],
    "POST /api/v1/usage/lift": [OWNERS, { gives: 404 }],
    "POST /api/v1/auth/links": [OWNERS],
    "GET /api/v1/tokens": [OWNERS],
    "POST /api/v1/tokens": [OWNERS, { body: { user: "ana" } }],
    "DELETE /api/v1/tokens/{id}": [OWNERS, { id: hers.token }],
    "GET /api/v1/pairing": [OWNERS],
    "POST /api/v1/pairing/{code}": [OWNERS, { gives: 404 }],
    "POST /api/v1/terminals": [OWNERS, { body: { ...pid, session_id: "none" }, gives: 404 }],
    "POST /api/v1/terminals/{id}/processes": [OWNERS, { body: pid, gives: 404 }],
    "POST /api/v1/terminals/{id}/close": [OWNERS, { body: pid }],
    "GET /api/v1/settings": [OWNERS],
    "PATCH /api/v1/settings": [OWNERS],
    "PUT /api/v1/settings/secrets/{name}": [OWNERS, { id: "A_KEY", body: { value: "dummy-secret" } }],
    "POST /api/v1/connections": [OWNERS, { body: { channel: "telegram" }, gives: 409 }],
    "PATCH /api/v1/connections/{channel}/{account}": [OWNERS, { id: "telegram/main" }],
    "DELETE /api/v1/connections/{channel}/{account}": [OWNERS, { id: "telegram/none", gives: 404 }],
    "DELETE /api/v1/history/sessions/{id}": [HERS, session],
  };
}
