import "./connections.css";
import type { health } from "../../../src/http/routes/status.ts";
import type { Reply } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Notice } from "../../ui/badge.tsx";
import { Card, Page } from "../../ui/page.tsx";
import { Remedy } from "../../ui/remedy.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { Abilities } from "./abilities.tsx";
import { Automation } from "./automation.tsx";
import { Bots, CONNECTIONS_PATH, type Connections } from "./bots.tsx";
import { Connection } from "./connection.tsx";
import { Pairing } from "./pairing.tsx";

/** Connections cause no events, and WhatsApp's code changes every few seconds. */
const POLL_MS = 3000;

interface Health extends Pick<Reply<typeof health>, "problems" | "owner_code" | "workers"> {
  mesh?: { name: string; url: string; healthy?: boolean; agents: string[]; problem?: string }[];
}

function Runtimes({ runtimes }: Pick<Connections, "runtimes">) {
  const usedFirst = [...runtimes].sort((a, b) => b.agents.length - a.agents.length);
  return (
    <Card title="Runtimes">
      <ul className="list">
        {usedFirst.map(({ id, title, state, agents, problem, until }) => {
          const detail = (
            <>
              {agents.length > 0 ? `Used by ${agents.join(", ")}` : "No agent uses it"}
              {until && (
                <>
                  {" · tried again "}
                  <Time at={until} />
                </>
              )}
            </>
          );
          const shown = { title, detail, problem, state: state === "ok" ? "ready" : state };
          return <Connection key={id} {...shown} isSpare={agents.length === 0} />;
        })}
      </ul>
    </Card>
  );
}

function Machines({ health: { mesh = [], workers = [] } }: { health: Health }) {
  if (mesh.length + workers.length === 0) {
    return (
      <p className="muted">
        None. <code>trunkline mesh add</code> links another gateway, and <code>trunkline worker</code> runs CLIs for
        this one.
      </p>
    );
  }
  return (
    <ul className="list">
      {mesh.map(({ name, url, healthy, agents, problem }) => {
        const checked = healthy ? "ok" : "failed";
        const state = healthy === undefined ? "connecting" : checked;
        const detail = [url, agents.join(", ")].filter(Boolean).join(" · ");
        return <Connection key={name} title={`Peer ${name}`} {...{ state, detail, problem }} />;
      })}
      {workers.map(({ id, runtimes, load, state, problem }) => (
        <Connection
          key={id}
          title={`Worker ${id}`}
          detail={`${runtimes.join(", ")} · ${load.running} of ${load.capacity} running · ${load.waiting} waiting`}
          {...{ state, problem }}
        />
      ))}
    </ul>
  );
}

/** What no row shows, such as a config that was refused or an address that is taken. */
function OtherProblems({ health, rows }: { health: Health; rows: { problem?: string }[] }) {
  const shown = [...rows, ...(health.mesh ?? []), ...(health.workers ?? [])].flatMap(({ problem }) => problem ?? []);
  const others = health.problems?.filter((problem) => !shown.some((text) => problem.includes(text)));
  return others?.map((problem) => (
    <Notice key={problem} tone="warn">
      <Remedy text={problem} />
    </Notice>
  ));
}

export default function ConnectionsPage() {
  const isOwner = useViewer().role === "owner";
  const polling = { refetchInterval: isOwner ? POLL_MS : POLL_MS * 5 };
  const query = useApi<Connections>(CONNECTIONS_PATH, undefined, polling);
  const health = useApi<Health>("/health", undefined, polling);
  return (
    <Page title="Connections" description="What the gateway talks to, and what to do when it cannot.">
      <Loaded query={query}>
        {({ channels, runtimes, skills, tools }) => (
          <>
            <OtherProblems health={health.data ?? {}} rows={[...channels, ...runtimes]} />
            {health.data?.owner_code && channels.length > 0 && (
              <Notice>
                Send <code>{health.data.owner_code}</code> to your bot in a private chat, so that it knows you as its
                owner.
              </Notice>
            )}
            <Bots accounts={channels} />
            {isOwner && <Pairing pollMs={POLL_MS} />}
            <Runtimes runtimes={runtimes} />
            <Automation />
            <Abilities skills={skills} tools={tools} />
            <Card title="Peers and workers">
              <Loaded query={health}>{(data) => <Machines health={data} />}</Loaded>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
