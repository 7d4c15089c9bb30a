// Do the bots' tokens work, and who can reach the gateway?
import { once } from "node:events";
import { createServer } from "node:net";
import { verifyCredentials } from "../../channels/credentials.ts";
import { listAccounts } from "../../config/accounts.ts";
import type { Config } from "../../config/config.ts";
import type { Home } from "../../config/home.ts";
import { MIN_TOKEN_CHARS } from "../../config/owner-token.ts";
import { parseBind } from "../../config/schema/node.ts";
import { readOwnerToken } from "../../config/variables.ts";
import { messageOf, systemCode } from "../../core/errors.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";

export function checkBots(config: Config): Promise<Finding[]> {
  const checks = listAccounts(config).map(async ({ channel, id, settings }) => {
    const topic = `${channel} ${id}`;
    try {
      const handle = await verifyCredentials(channel, settings);
      return ok(topic, handle ? `The token is ${handle}'s.` : "Linked by QR code; a running gateway shows its state.");
    } catch (error) {
      return fault(topic, messageOf(error));
    }
  });
  return Promise.all(checks);
}

async function checkPort(bind: string): Promise<Finding> {
  const server = createServer();
  try {
    await once(server.listen(parseBind(bind)), "listening");
    await once(server.close(), "close");
    return ok("port", `${bind} is free.`);
  } catch (error) {
    const fix = "Stop what holds it, or change the address in node.";
    return fault("port", `Cannot listen on ${bind} (${systemCode(error)}).`, fix);
  }
}

/** Only while no gateway runs: a running one reports its own. */
export function checkPorts({ node }: Config): Promise<Finding[]> {
  return Promise.all([...node.bind, ...(node.webhookBind ? [node.webhookBind] : [])].map(checkPort));
}

export function* checkExposure(home: Home, { node }: Config): Generator<Finding> {
  const exposure = (text: string, fix: string) => warning("exposure", text, fix);
  const exposed = node.bind.filter((bind) => !/^(127\.|localhost:|\[::1\])/.test(bind));
  if (exposed.length === 0) yield ok("exposure", "The API listens on loopback only.");
  for (const bind of exposed) {
    const fix = "Bind to 127.0.0.1 or a VPN's address, and use node.webhookBind for webhooks.";
    yield exposure(`${bind} is reachable beyond this machine, over plain HTTP.`, fix);
  }
  if (node.publicUrl?.startsWith("http:")) {
    yield exposure("node.publicUrl is not HTTPS, so tokens cross the network readable.", "Put TLS in front of it.");
  }
  if ((readOwnerToken(home)?.length ?? MIN_TOKEN_CHARS) < MIN_TOKEN_CHARS) {
    const fix = "Unset TRUNKLINE_TOKEN to have one generated.";
    yield fault("exposure", "The owner's token is short enough to guess, so the gateway will not start.", fix);
  }
}
