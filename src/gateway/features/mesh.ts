import { meshCommand } from "../../commands/mesh.ts";
import { meshRoutes } from "../../http/routes/mesh.ts";
import { Outgoing } from "../../mesh/outgoing.ts";
import { Peers } from "../../mesh/peers.ts";
import { MAX_INLINE_BYTES } from "../../mesh/terms.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

const DOWNLOAD_MS = 60_000;

async function download(url: string): Promise<Buffer> {
  const { fetchPublic } = await import("../../tools/public-fetch.ts");
  return fetchPublic(url, { signal: AbortSignal.timeout(DOWNLOAD_MS), maxBytes: MAX_INLINE_BYTES });
}

export function meshFeature(services: Services): Feature {
  const parts = { ...services, download };
  const peers = new Peers(services.config);
  const outgoing = new Outgoing(parts, peers);
  services.delegation.remote = async (live, { target, text }) => {
    const answer = await outgoing.run(live, target, text);
    const files = answer.files.map(({ name, path }) => `It sent ${JSON.stringify(name)}, which is at ${path}`);
    return [answer.text, ...files].join("\n\n");
  };
  return {
    commands: [meshCommand(services, peers, outgoing)],
    routes: meshRoutes(parts, peers, outgoing),
    health(viewer) {
      const open = outgoing.openFor(viewer);
      const waitingFor = (name: string) => open.filter(({ peer, deadlineMs }) => peer === name && deadlineMs).length;
      const mesh = peers.lastKnown(viewer).map((status) => ({ ...status, waiting: waitingFor(status.name) }));
      return { mesh, problems: mesh.flatMap(({ problem }) => problem ?? []) };
    },
    start: () => outgoing.start(),
    stop: () => outgoing.stop(),
  };
}
