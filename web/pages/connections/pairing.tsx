import { useState } from "react";
import { api } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { Button } from "../../ui/button.tsx";
import { Field, Select } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { SETTINGS_PATH, useSettings } from "../settings/settings.ts";

const PATH = "/api/v1/pairing";

interface PairingRequest {
  code: string;
  identity: string;
  name: string;
  expires_at: string;
}

function Admit({ request: { code, name, identity }, onClose }: { request: PairingRequest; onClose(): void }) {
  const users = Object.keys(useSettings().data?.users ?? {});
  function admit({ as = "" }: Record<string, string>) {
    const [key = "", value] = as.split(":");
    return api.post(`${PATH}/${code}`, { [key]: value });
  }
  return (
    <FormDialog
      title={`Let ${name} in?`}
      verb="Let in"
      submit={admit}
      refreshes={[PATH, SETTINGS_PATH]}
      onClose={onClose}
    >
      <p>
        Anyone can choose a name, so check that the person you expect was given the code <code>{code}</code>.
      </p>
      <Field label={`Add ${identity} as`}>
        <Select name="as">
          <option value="role:member">A new member</option>
          <option value="role:guest">A new guest, who can only read</option>
          {users.map((user) => (
            <option key={user} value={`user:${user}`}>
              Another identity of {user}
            </option>
          ))}
        </Select>
      </Field>
    </FormDialog>
  );
}

export function Pairing({ pollMs }: { pollMs: number }) {
  const query = useApi<{ requests: PairingRequest[] }>(PATH, undefined, { refetchInterval: pollMs });
  const [chosen, setChosen] = useState<PairingRequest>();
  return (
    <Card title="Pairing requests">
      <Loaded query={query}>
        {({ requests }) =>
          requests.length === 0 ? (
            <p className="muted">Nobody is waiting. A stranger who writes to a bot gets a code and shows here.</p>
          ) : (
            <ul className="list">
              {requests.map((request) => (
                <li key={request.code} className="row">
                  <div className="grow">
                    <h3 className="truncate">{request.name}</h3>
                    <p className="muted small">
                      {request.identity} · <code>{request.code}</code> · expires <Time at={request.expires_at} />
                    </p>
                  </div>
                  <Button small onClick={() => setChosen(request)}>
                    Let in…
                  </Button>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      {chosen && <Admit request={chosen} onClose={() => setChosen(undefined)} />}
    </Card>
  );
}
