import type { connections } from "../../../src/http/routes/connections.ts";
import type { Reply } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Notice } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { CodeBlock } from "../../ui/code-block.tsx";
import { Card } from "../../ui/page.tsx";
import { Remedy } from "../../ui/remedy.tsx";
import type { Agent, Settings } from "./types.ts";

type Connections = Reply<typeof connections>;
type Runtime = Connections["runtimes"][number];

const RECHECK_MS = 3000;
const STARTERS = ["What is in your workspace?", "What can you help me with?", "/help"];
const PROVIDER_EXAMPLE = `"providers": {
  "local": { "api": "openai", "baseUrl": "http://127.0.0.1:11434/v1" }
},
"agents": {
  "main": { "runtime": "api", "provider": "local", "model": "qwen3" }
}`;

interface WelcomeProps {
  settings: Settings;
  onChange(change: Partial<Settings>): void;
  onSend(text: string): void;
}

function FirstRun({
  chosen,
  runtimes,
  onChange,
}: Pick<WelcomeProps, "onChange"> & { chosen: Runtime; runtimes: Runtime[] }) {
  const working = runtimes.filter(({ state }) => state !== "missing");
  const others = runtimes.filter(({ id, state }) => state === "missing" && id !== chosen.id && id !== "api");
  return (
    <ol className="first-run stack">
      <li>
        <Card title="1. Install an agent on the gateway's machine">
          <p>
            <Remedy text={chosen.problem ?? ""} />
          </p>
          {working.length > 0 && (
            <div className="row">
              Ready now:
              {working.map(({ id, title }) => (
                <Button key={id} variant="primary" small onClick={() => onChange({ runtime: id })}>
                  Use {title}
                </Button>
              ))}
            </div>
          )}
          <details>
            <summary>Or another agent</summary>
            <ul className="list small">
              {others.map(({ id, problem = "" }) => (
                <li key={id}>
                  <Remedy text={problem} />
                </li>
              ))}
            </ul>
          </details>
          <details>
            <summary>Or a model API</summary>
            <p className="small">
              Put this in <code>trunkline.jsonc</code>, in the gateway's home. It applies when you save.
            </p>
            <CodeBlock language="json" code={PROVIDER_EXAMPLE} />
          </details>
        </Card>
      </li>
      <li>
        <Card
          title="2. Sign in to it"
          description="Run it once in a terminal, as the user who runs the gateway. Trunkline uses that login."
        />
      </li>
      <li>
        <Card title="3. Say hello" description="This page notices when the agent is there. No restart is needed." />
      </li>
    </ol>
  );
}

/** What an empty conversation shows: a greeting, or the way to a first reply while its runtime cannot run. */
export function Welcome({ settings, onChange, onSend }: WelcomeProps) {
  const { role } = useViewer();
  const agent = useApi<Agent[]>("/agents").data?.find(({ id }) => id === settings.agent);
  const runtimes = useApi<Connections>("/api/v1/connections").data?.runtimes;
  const chosen = runtimes?.find(({ id }) => id === settings.runtime);
  const broken = chosen?.state === "missing" ? chosen : undefined;
  const polling = { refetchInterval: broken || chosen?.problem ? RECHECK_MS : undefined };
  useApi("/api/v1/connections", undefined, polling);
  useApi("/api/v1/runtimes", { agent: settings.agent }, polling);
  useApi("/agents", undefined, polling);
  if (!runtimes) return null;
  return (
    <div className="welcome">
      <img src="/ui/icon.svg" alt="" />
      <h2>{broken ? "Set up your first agent" : "What shall we work on?"}</h2>
      {broken && role === "owner" && <FirstRun chosen={broken} runtimes={runtimes} onChange={onChange} />}
      {broken && role !== "owner" && (
        <p className="muted">{broken.title} is not set up here yet. An owner can do that.</p>
      )}
      {!broken && (
        <>
          <p className="muted">{agent?.description || "Type / for commands, or @ for another agent."}</p>
          {chosen?.problem && (
            <Notice tone="warn">
              <Remedy text={chosen.problem} />
            </Notice>
          )}
          <div className="row">
            {STARTERS.map((text) => (
              <Button key={text} onClick={() => onSend(text)}>
                {text}
              </Button>
            ))}
          </div>
        </>
      )}
    </div>
  );
}
