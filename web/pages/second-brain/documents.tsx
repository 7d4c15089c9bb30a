import { useState } from "react";
import { api, type Params, withParams } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { AgentSelect } from "../../ui/agent-select.tsx";
import { Field, Select, Textarea } from "../../ui/field.tsx";
import { Options } from "../../ui/options.tsx";
import { Card } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";
import { DraftForm } from "./draft-form.tsx";
import { useDraft } from "./use-draft.ts";

interface Stored {
  file: string;
  content: string;
  version: string;
  writable: boolean;
  files?: string[];
}

interface Source {
  path: string;
  params: Params;
  placeholder?: string;
}

export interface AgentChoice {
  agent: string;
  onAgent(agent: string): void;
}

const OWN_MEMORY = "My own memory";

function Editor({ path, address, placeholder, stored }: Omit<Source, "params"> & { address: string; stored: Stored }) {
  const draft = useDraft({
    name: address,
    stored: { value: stored.content, version: stored.version },
    write: ({ value, version }) => api.put<Stored>(address, { content: value, version }),
    path,
  });
  return (
    <DraftForm draft={draft} theirs={stored.content} writable={stored.writable}>
      <Field label={stored.file}>
        <Textarea
          className="source-text"
          placeholder={placeholder}
          readOnly={!stored.writable}
          value={draft.value}
          onChange={(event) => draft.edit(event.target.value)}
        />
      </Field>
    </DraftForm>
  );
}

export function DocumentEditor({ path, params, placeholder }: Source) {
  const address = withParams(path, params);
  return (
    <Loaded query={useApi<Stored>(path, params, { staleTime: 0 })}>
      {(stored) => <Editor key={address} path={path} address={address} placeholder={placeholder} stored={stored} />}
    </Loaded>
  );
}

const KINDS = {
  persona: {
    description: "Who the agent is, and its rules. A change counts from the next message.",
    placeholder: "You are the team's release assistant. Answer briefly.",
    extraFiles: [],
  },
  memory: {
    description: "All of an agent's users share its memory. What you ask it to remember goes to your own.",
    placeholder: "Nothing is remembered yet. Write one fact on each line.",
    extraFiles: [OWN_MEMORY],
  },
};

export function AgentFiles({ kind, agent, onAgent }: AgentChoice & { kind: keyof typeof KINDS }) {
  const { description, placeholder, extraFiles } = KINDS[kind];
  const path = `/api/v1/${kind}`;
  const [picked, setPicked] = useState("");
  const listing = useApi<Stored>(path, { agent });
  const files = [...(listing.data?.files ?? []), ...extraFiles];
  const file = files.includes(picked) ? picked : (listing.data?.file ?? "");
  // A file is listed under its usual name, whichever letter case it was saved in.
  const listed = files.find((name) => name.toLowerCase() === file.toLowerCase());
  const params = listed === OWN_MEMORY ? { private: true } : { agent, file: listed };
  return (
    <Card>
      <div className="row">
        <AgentSelect aria-label="Agent" value={agent} onChange={(event) => onAgent(event.target.value)} />
        <Select aria-label="File" value={listed ?? ""} onChange={(event) => setPicked(event.target.value)}>
          <Options values={files} />
        </Select>
      </div>
      <p className="muted small">{description}</p>
      <Loaded query={listing}>{() => <DocumentEditor path={path} params={params} placeholder={placeholder} />}</Loaded>
    </Card>
  );
}
