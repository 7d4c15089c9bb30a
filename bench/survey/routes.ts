import { call } from "../subjects/http.ts";
import { type Probe, SEARCHES } from "./probe.ts";

interface Operation {
  parameters: { name: string; required: boolean }[];
  responses: Record<string, { content?: object }>;
}

/** Only a CLI with its own credential may call it. */
const MCP_PATH = "/mcp";

const CREATIONS = {
  "/api/v1/scheduler/jobs": { name: "Survey", schedule: "every day at 9am", task: "Report" },
  "/api/v1/tasks": { title: "Survey" },
  "/api/v1/content": { title: "Survey" },
  "/api/v1/wiki": { title: "Survey", content: "An article." },
  "/api/v1/brain": { title: "Survey", content: "A fact." },
};

/** Each GET that needs no id, taken from the API's own description, so that a new route is timed too. */
async function listings(url: string): Promise<string[]> {
  const { paths } = JSON.parse(await call(`${url}/api/v1/openapi.json`));
  return Object.entries<{ get?: Operation }>(paths).flatMap(([path, { get }]) => {
    if (!get || path === "/" || path === MCP_PATH || get.parameters.some(({ required }) => required)) return [];
    if ("text/event-stream" in (get.responses[200]?.content ?? {})) return [];
    const searches = get.parameters.some(({ name }) => name === "q") ? SEARCHES : [];
    return [path, ...searches.map((words) => `${path}?q=${words}`)];
  });
}

export async function routeProbes(url: string, sessionId: string): Promise<Probe[]> {
  const session = `/api/v1/sessions/${sessionId}`;
  const query = { query: "SAY[[hello]]" };
  const turnId = JSON.parse(await call(`${url}${session}/turns`, query)).turn_id;
  const reads = [...(await listings(url)), "/api/v1/activity?state=failed", "/api/v1/usage?days=90"];
  const get = (name: string, path = name) => ({ name: `GET ${name}`, run: () => call(url + path) });
  const post = (name: string, body: object, path = name) => ({
    name: `POST ${name}`,
    run: () => call(url + path, body),
  });
  return [
    ...reads.map((path) => get(path)),
    get("/api/v1/sessions/:id", session),
    get("/api/v1/history/sessions/:id/messages", `/api/v1/history/sessions/${sessionId}/messages`),
    get("/api/v1/turns/:id", `/api/v1/turns/${turnId}`),
    get("/api/v1/activity/:id", `/api/v1/activity/${turnId}`),
    post("/api/v1/sessions/create", {}),
    post("/api/v1/sessions/:id/execute", query, `${session}/execute`),
    post("/api/v1/sessions/:id/stream", query, `${session}/stream`),
    post("/task", { message: query.query }),
    post("/api/v1/scheduler/preview", { schedule: "every weekday at 7:30" }),
    ...Object.entries(CREATIONS).map(([path, body]) => ({
      name: `POST, then DELETE ${path}`,
      async run() {
        const { id, version } = JSON.parse(await call(url + path, body));
        await call(
          `${url}${path}/${encodeURIComponent(id)}${version ? `?version=${version}` : ""}`,
          undefined,
          "DELETE",
        );
      },
    })),
    {
      name: "POST /api/v1/background-tasks",
      run: () => call(`${url}/api/v1/background-tasks`, { prompt: query.query }),
    },
  ];
}
