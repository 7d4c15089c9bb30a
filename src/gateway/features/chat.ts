import type { Account } from "../../config/accounts.ts";
import type { ChannelHost } from "../../core/channel.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function chatFeature({
  home,
  config,
  channels,
  inbox,
  admission,
  outbox,
  courier,
  progress,
  commands,
  log,
}: Services): Feature {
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
    start() {
      progress.start();
      inbox.start();
      return connect();
    },
    reload: connect,
    // The accounts stay up a little longer, to send the last replies. What arrives meanwhile waits in the inbox.
    stop: () => inbox.stop(),
    prune(beforeMs) {
      inbox.prune(beforeMs);
      outbox.prune(beforeMs);
    },
  };
}
