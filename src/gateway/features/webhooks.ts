import { WEBHOOK_SOURCE, WebhookDispatcher } from "../../channels/webhooks/dispatcher.ts";
import { inlineCode } from "../../core/markdown.ts";
import { webhookRoutes } from "../../http/routes/webhooks.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function webhooksFeature(services: Services): Feature {
  const { sessions, webhookListeners } = services;
  const dispatcher = new WebhookDispatcher(services);
  return {
    routes: webhookRoutes({ ...services, dispatcher }),
    extension: {
      // The result arrives unasked, so it says what it is about.
      afterRun({ turn }, outcome) {
        if (turn.origin.source !== WEBHOOK_SOURCE) return;
        outcome.notes = [...(outcome.notes ?? []), `Webhook ${inlineCode(sessions.require(turn.sessionId).title)}`];
      },
    },
    health: ({ role }) =>
      role === "owner" ? { webhooks: { url: webhookListeners.urls[0], waiting: dispatcher.waiting } } : {},
    start: () => dispatcher.start(),
    stop: () => dispatcher.stop(),
    prune: () => dispatcher.prune(),
  };
}
