import type { Account } from "../../config/accounts.ts";
import type { ChannelHost } from "../../core/channel.ts";
import { relayExtension } from "../../sessions/chat/relay.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function chatFeature(services: Services): Feature {
  const { home, config, channels, inbox, admission, outbox, courier, progress, commands, log, groupLog } = services;
  let isStopped = false;

  function hostFor({ channel, id }: Account): ChannelHost {
    const account = { channel, account: id };
    return {
      receive: (messages, state) => inbox.receive(account, messages, state),
      recall: (key) => inbox.recall(account, key),
      forget: () => inbox.forget(account),
      webhookUrl() {
        const { node, defaultAgent } = config.current;
        // The route wants an agent in its path, but the account's own setting decides who answers.
        return node.publicUrl && `${node.publicUrl.replace(/\/+$/, "")}/webhook/${defaultAgent}/${channel}`;
      },
      homeFolder: home.folder,
      chatMoved: (chat, toChat) => admission.chatMoved({ ...account, chat }, toChat),
      commands: () => commands.list(),
      log: log.child(account),
    };
  }

  async function connect(): Promise<void> {
    await channels.sync(hostFor);
    courier.start();
  }

  return {
    extension: relayExtension(services),
    async start() {
      progress.start();
      await connect();
      // Only now, since a message that waited may need its account: for a file, or for its traits.
      if (!isStopped) inbox.start();
    },
    reload: connect,
    // The accounts stay up a little longer, to send the last replies. What arrives meanwhile waits in the inbox.
    stop() {
      isStopped = true;
      inbox.stop();
    },
    prune(beforeMs) {
      inbox.prune(beforeMs);
      groupLog.prune(beforeMs);
      outbox.prune(beforeMs);
    },
  };
}
