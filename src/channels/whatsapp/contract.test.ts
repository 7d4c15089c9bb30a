import { channelContract } from "../../../tests/support/channel-contract.ts";
import { FakeWhatsApp, phoneJid } from "../../../tests/support/fake-whatsapp.ts";

const OWNER = "15551234567";
const FAILURES = { throttle: 429, "server-error": 500, disconnect: "drop" };

channelContract(
  async () => {
    const whatsapp = new FakeWhatsApp();
    const group = whatsapp.group("120363001@g.us", "Team", phoneJid(OWNER));
    return {
      get secret() {
        return whatsapp.sockets[0].auth.creds.advSecretKey;
      },
      senderId: OWNER,
      direct: whatsapp.chat(phoneJid(OWNER)),
      group,
      threads: [group, group],
      missingPlace: { chat: "404@g.us" },
      createChannel: (host) => whatsapp.createChannel(host),
      redeliverLast: () => whatsapp.redeliverLast(),
      failNextSend: (how) => whatsapp.sendFailures.push(FAILURES[how]),
      breakReceiving: () => Object.assign(whatsapp, { isDown: true }).hangUp(428),
      restoreReceiving: () => Object.assign(whatsapp, { isDown: false }),
      revokeCredentials: () => Object.assign(whatsapp, { isLinked: false }).hangUp(401),
      close: async () => {},
    };
  },
  {
    "keeps threads apart": "WhatsApp has no threads",
    "turns a press into its command, and takes buttons away": "WhatsApp has no buttons",
  },
);
