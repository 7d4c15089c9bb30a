import { expect, onTestFinished, test } from "vitest";
import { startFakeDiscord } from "../../tests/support/fake-discord/index.ts";
import { FakeGitLab } from "../../tests/support/fake-gitlab/index.ts";
import { startFakeSlack } from "../../tests/support/fake-slack/index.ts";
import { FakeWebex } from "../../tests/support/fake-webex.ts";
import { verifyCredentials } from "./credentials.ts";

test("each platform names the bot for its token, and a wrong secret is named", async () => {
  const [discord, slack] = [await startFakeDiscord(), await startFakeSlack()];
  const [webex, gitlab] = [await new FakeWebex().start(), await new FakeGitLab().start()];
  for (const server of [discord.server, slack.server, webex, gitlab]) onTestFinished(() => server.close());
  const platforms = {
    discord: discord.settings,
    slack: slack.settings,
    webex: { apiUrl: webex.url, token: webex.token },
    gitlab: { host: gitlab.url, token: gitlab.token },
  };
  const names = [];
  for (const [name, settings] of Object.entries(platforms)) {
    names.push(await verifyCredentials(name, settings));
    await expect(verifyCredentials(name, { ...settings, token: "wrong" })).rejects.toThrow(`refused the ${name} token`);
  }
  expect(names).toEqual(["coder", "coder", webex.me.displayName, "trunk-bot"]);
  await expect(verifyCredentials("slack", { ...slack.settings, appToken: "wrong" })).rejects.toThrow("slack appToken");
});
