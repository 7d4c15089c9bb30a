import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Field, Input, Select } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { AFTER_SAVE, SETTINGS_PATH, type Settings } from "./settings.ts";

const TOKENS_PATH = "/api/v1/tokens";

interface Token {
  id: string;
  kind: string;
  user: string;
  label: string;
  created_at: string;
}

function TokenRow({ token: { id, kind, user, label, created_at } }: { token: Token }) {
  const [isAsking, setAsking] = useState(false);
  const revoke = () => api.delete(`${TOKENS_PATH}/${id}`);
  return (
    <li className="row">
      <div className="grow">
        <div className="truncate">{label || (kind === "api" ? "No label" : "Browser")}</div>
        <p className="muted small">
          {user} · <Time at={created_at} />
        </p>
      </div>
      <Badge>{kind === "api" ? "API token" : "login"}</Badge>
      <Button small onClick={() => setAsking(true)}>
        Revoke
      </Button>
      {isAsking && (
        <FormDialog
          title="Revoke it?"
          verb="Revoke"
          isDangerous
          submit={revoke}
          refreshes={[TOKENS_PATH]}
          onClose={() => setAsking(false)}
        >
          <p>Whatever uses it is signed out at once{kind !== "api" && ", which may be this browser"}.</p>
        </FormDialog>
      )}
    </li>
  );
}

export function Tokens({ settings }: { settings: Settings }) {
  const [isMaking, setMaking] = useState(false);
  const [made, setMade] = useState<string>();
  const users = [...new Set([useViewer().user, ...Object.keys(settings.users)])];
  async function make(values: Record<string, string>) {
    setMade((await api.post<{ token: string }>(TOKENS_PATH, values)).token);
  }
  const add = (
    <Button small variant="primary" icon={Plus} onClick={() => setMaking(true)}>
      New token
    </Button>
  );
  return (
    <Card title="Tokens and logins" description="Each has one user's rights." actions={add}>
      <Loaded query={useApi<{ tokens: Token[] }>(TOKENS_PATH)}>
        {({ tokens }) => (
          <ul className="list">
            {tokens.map((token) => (
              <TokenRow key={token.id} token={token} />
            ))}
          </ul>
        )}
      </Loaded>
      {isMaking && (
        <FormDialog
          title="New API token"
          verb="Create"
          submit={make}
          refreshes={[TOKENS_PATH]}
          onClose={() => setMaking(false)}
        >
          <Field label="Label" hint="What will use it.">
            <Input name="label" maxLength={200} required />
          </Field>
          <Field label="With the rights of">
            <Select name="user">
              {users.map((user) => (
                <option key={user}>{user}</option>
              ))}
            </Select>
          </Field>
        </FormDialog>
      )}
      {made && !isMaking && (
        <Dialog title="Copy the token now" onClose={() => setMade(undefined)}>
          <Field label="Token" hint="It is shown only this once.">
            <Input readOnly value={made} onFocus={(event) => event.target.select()} />
          </Field>
        </Dialog>
      )}
    </Card>
  );
}

export function Secrets({ settings: { secrets } }: { settings: Settings }) {
  const [open, setOpen] = useState<{ name?: string }>();
  const save = ({ name = "", value }: Record<string, string>) =>
    api.put(`${SETTINGS_PATH}/secrets/${encodeURIComponent(name)}`, { value });
  const add = (
    <Button small variant="primary" icon={Plus} onClick={() => setOpen({})}>
      Add a secret
    </Button>
  );
  return (
    <Card title="Secrets" description="The variables in .env. They can be replaced here, but never read." actions={add}>
      {secrets.length === 0 && (
        <Empty icon={KeyRound} title="No secret is stored">{`The config refers to one as \${NAME}.`}</Empty>
      )}
      <ul className="list">
        {secrets.map((name) => (
          <li key={name} className="row">
            <span className="grow truncate">
              <code>{name}</code>
            </span>
            <Button small aria-label={`Replace ${name}`} onClick={() => setOpen({ name })}>
              Replace
            </Button>
          </li>
        ))}
      </ul>
      {open && (
        <FormDialog
          title={open.name ? "Replace a secret" : "Add a secret"}
          submit={save}
          refreshes={AFTER_SAVE}
          onClose={() => setOpen(undefined)}
        >
          <Field label="Name" hint="With KEY, TOKEN or SECRET at its end, the value is also hidden in logs and chats.">
            <Input name="name" defaultValue={open.name} readOnly={!!open.name} placeholder="OPENAI_API_KEY" required />
          </Field>
          <Field label="Value">
            <Input name="value" type="password" autoComplete="new-password" required />
          </Field>
        </FormDialog>
      )}
    </Card>
  );
}
