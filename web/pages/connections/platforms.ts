interface Platform {
  title: string;
  /** Where the secrets come from. */
  guide: string;
  /** Config keys and their labels. */
  secrets: Record<string, string>;
  /** It can have several bots. */
  hasAccounts?: boolean;
}

const PLATFORMS: Record<string, Platform> = {
  telegram: {
    title: "Telegram",
    guide: "Send /newbot to @BotFather, which replies with the token.",
    secrets: { token: "Bot token" },
    hasAccounts: true,
  },
  discord: {
    title: "Discord",
    guide: "In the Developer Portal, make an application, turn on its bot's Message Content intent and copy the token.",
    secrets: { token: "Bot token" },
    hasAccounts: true,
  },
  slack: {
    title: "Slack",
    guide: "Make an app with Socket Mode on, and install it to your workspace.",
    secrets: { token: "Bot token (xoxb-…)", appToken: "App token (xapp-…)" },
    hasAccounts: true,
  },
  whatsapp: {
    title: "WhatsApp",
    guide:
      "This installs Baileys with npm, which can take a minute. It is an unofficial client that includes GPL-3.0 code, and WhatsApp can ban accounts that use it. You then scan a QR code.",
    secrets: {},
  },
  webex: { title: "Webex", guide: "Make a bot at developer.webex.com.", secrets: { token: "Bot token" } },
  gitlab: {
    title: "GitLab",
    guide: "Use an access token of the bot's own account with the api scope, and the secret of the project's webhook.",
    secrets: { token: "Access token", webhookSecret: "Webhook secret" },
  },
};

export const PLATFORM_IDS = Object.keys(PLATFORMS);

export function platformOf(channel: string): Platform {
  return PLATFORMS[channel] ?? { title: channel, guide: "", secrets: {} };
}
