import { z } from "zod";
import type { ChannelHub } from "../../channels/hub.ts";
import { listAccounts } from "../../config/accounts.ts";
import { type ConfigSource, requireAgent } from "../../config/config.ts";
import { UserError } from "../../core/errors.ts";
import { readBody } from "../body.ts";
import type { Guard } from "../guard.ts";
import { type Route, route } from "../route.ts";

interface Parts {
  config: ConfigSource;
  guard: Guard;
  channels: ChannelHub;
}

const isWrongProof = (error: unknown) => error instanceof UserError && error.code === "unauthorized";

export function webhookRoutes({ config, guard, channels }: Parts): Route[] {
  /** Each of a platform's accounts is offered the request, and knows its own by the proof. */
  async function offerToChannel(source: string, request: { headers: Headers; body: Buffer; agent: string }) {
    // Few platforms try again, so a request that arrives while accounts are starting waits for them.
    await channels.settled();
    const accounts = listAccounts(config.current).filter(({ channel }) => channel === source);
    const offers = accounts.flatMap(
      ({ channel, id }) => channels.find({ channel, account: id })?.acceptWebhook?.(request) ?? [],
    );
    if (offers.length === 0) throw new UserError("not_found", `No running channel takes webhooks from "${source}".`);
    const errors = (await Promise.allSettled(offers)).flatMap((one) => (one.status === "rejected" ? one.reason : []));
    const failure = errors.find((error) => !isWrongProof(error));
    if (failure || errors.length === offers.length) throw failure ?? errors[0];
  }

  return ["/webhook/:agent", "/webhook/:agent/:source"].map((path) =>
    route({
      method: "POST",
      path,
      summary: "Store an event from another service. It needs the source's signature or token",
      access: "public",
      isWebhook: true,
      status: 202,
      reply: z.object({ status: z.string() }),
      async handle({ param, context }) {
        try {
          const agent = requireAgent(config.current, param("agent")).id;
          const request = { headers: context.req.raw.headers, body: await readBody(context), agent };
          await offerToChannel(param("source").toLowerCase(), request);
          return { status: "accepted" };
        } catch (error) {
          // Only refusals count against the address, so that neither a burst nor a stranger costs a real event.
          guard.admit(context, "public");
          throw error;
        }
      },
    }),
  );
}
