import { Bot, KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { connections } from "../../../src/http/routes/connections.ts";
import { api, type Reply } from "../../api/client.ts";
import { useViewer } from "../../api/viewer.ts";
import { AgentSelect } from "../../ui/agent-select.tsx";
import { Button, IconButton } from "../../ui/button.tsx";
import { Field, Input, Select } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty } from "../../ui/states.tsx";
import { Connection } from "./connection.tsx";
import { PLATFORM_IDS, platformOf } from "./platforms.ts";
import { QrCode } from "./qr-code.tsx";

export const CONNECTIONS_PATH = "/api/v1/connections";
export type Connections = Reply<typeof connections>;
type Account = Connections["channels"][number];

const refreshes = [CONNECTIONS_PATH, "/health"];

function SecretFields({ channel }: { channel: string }) {
  return Object.entries(platformOf(channel).secrets).map(([name, label]) => (
    <Field key={channel + name} label={label} hint="Saved to .env, and never shown again.">
      <Input name={name} type="password" autoComplete="new-password" required />
    </Field>
  ));
}

function AddBot({ accounts, onClose }: { accounts: Account[]; onClose(): void }) {
  const [channel, setChannel] = useState("telegram");
  const { guide, hasAccounts } = platformOf(channel);
  const isFirst = !accounts.some((account) => account.channel === channel);
  const add = (values: Record<string, string>) =>
    api.post(CONNECTIONS_PATH, { ...values, agent: values.agent || undefined });
  return (
    <FormDialog title="Add a bot" verb="Add" submit={add} refreshes={refreshes} onClose={onClose}>
      <Field label="Platform" hint={guide}>
        <Select name="channel" value={channel} onChange={(event) => setChannel(event.target.value)}>
          {PLATFORM_IDS.map((id) => (
            <option key={id} value={id}>
              {platformOf(id).title}
            </option>
          ))}
        </Select>
      </Field>
      {hasAccounts && !isFirst && (
        <Field label="Name" hint="Tells it from your other bots on this platform.">
          <Input name="account" required />
        </Field>
      )}
      {channel === "gitlab" && (
        <Field label="Server">
          <Input name="host" type="url" defaultValue="https://gitlab.com" required />
        </Field>
      )}
      {channel === "whatsapp" && (
        <Field label="Number">
          <Select name="number">
            <option value="personal">Personal: only the chat with yourself</option>
            <option value="dedicated">Dedicated: every chat</option>
          </Select>
        </Field>
      )}
      <SecretFields channel={channel} />
      <Field label="Agent">
        <AgentSelect name="agent" />
      </Field>
    </FormDialog>
  );
}

function BotRow({ bot: { channel, account, agent, state, handle, problem, qr } }: { bot: Account }) {
  const [dialog, setDialog] = useState<"secrets" | "remove">();
  const { title, secrets } = platformOf(channel);
  const name = account === "main" ? title : `${title} (${account})`;
  const path = `${CONNECTIONS_PATH}/${channel}/${account}`;
  const common = { refreshes, onClose: () => setDialog(undefined) };
  const actions = useViewer().role === "owner" && (
    <>
      {secrets.token && (
        <IconButton small icon={KeyRound} label={`Replace the token of ${name}`} onClick={() => setDialog("secrets")} />
      )}
      <IconButton small icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog("remove")} />
    </>
  );
  const detail = [handle, `answered by ${agent}`].filter(Boolean).join(" · ");
  const scan = "On the phone, open WhatsApp > Settings > Linked devices > Link a device, and scan this code.";
  return (
    <Connection
      title={name}
      detail={detail}
      state={qr ? "connecting" : state}
      problem={qr ? scan : problem}
      actions={actions}
    >
      {qr && <QrCode text={qr} label={`QR code that links ${name}`} />}
      {dialog === "secrets" && (
        <FormDialog title={`Replace the token of ${name}`} submit={(values) => api.patch(path, values)} {...common}>
          <SecretFields channel={channel} />
        </FormDialog>
      )}
      {dialog === "remove" && (
        <FormDialog title={`Remove ${name}?`} verb="Remove" isDangerous submit={() => api.delete(path)} {...common}>
          <p>It stops answering, and its settings leave the config. Its conversations stay.</p>
        </FormDialog>
      )}
    </Connection>
  );
}

export function Bots({ accounts }: { accounts: Account[] }) {
  const [isAdding, setAdding] = useState(false);
  const add = useViewer().role === "owner" && (
    <Button small variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      Add a bot
    </Button>
  );
  return (
    <Card title="Chat apps" actions={add}>
      {accounts.length === 0 && (
        <Empty icon={Bot} title="No chat app is connected">
          With a bot, the agents answer in Telegram, Discord, Slack, WhatsApp, Webex or GitLab.
        </Empty>
      )}
      <ul className="list">
        {accounts.map((bot) => (
          <BotRow key={`${bot.channel}@${bot.account}`} bot={bot} />
        ))}
      </ul>
      {isAdding && <AddBot accounts={accounts} onClose={() => setAdding(false)} />}
    </Card>
  );
}
