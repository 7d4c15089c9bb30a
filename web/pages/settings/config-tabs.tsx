import { Pencil } from "lucide-react";
import { useState } from "react";
import { api } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { IconButton } from "../../ui/button.tsx";
import { Field, Select } from "../../ui/field.tsx";
import { count, dollars } from "../../ui/format.ts";
import { Card } from "../../ui/page.tsx";
import { BudgetsCard } from "../command-center/budgets.tsx";
import { Entries, EntryEditor } from "./entries.tsx";
import { budgetFields, type KeyField, MODES } from "./fields.tsx";
import { AFTER_SAVE, type Entry, SETTINGS_PATH, type Settings } from "./settings.ts";

export function Agents({ settings: { agents, providers, defaultAgent } }: { settings: Settings }) {
  const runtimes = useApi<{ runtimes: { id: string }[] }>("/api/v1/runtimes").data?.runtimes ?? [];
  const choose = useAction((id: string) => api.patch(SETTINGS_PATH, { defaultAgent: id }), {
    refreshes: AFTER_SAVE,
    done: "Saved",
  });
  const fields: KeyField[] = [
    { key: "name", label: "Name", fallback: "Its key" },
    { key: "description", label: "Description" },
    { key: "workspace", label: "Workspace", fallback: "A folder in the home" },
    { key: "runtime", label: "Runtime", options: runtimes.map(({ id }) => id), fallback: "claude" },
    { key: "model", label: "Model", fallback: "The runtime's own" },
    { key: "provider", label: "Provider", options: providers },
    { key: "mode", label: "Mode", options: MODES, fallback: "ask", hint: "yolo runs every tool without asking." },
    { key: "deliver", label: "Unattended results go to", hint: "A chat, such as telegram:1001." },
    { key: "enabled", label: "Enabled", kind: "switch", fallback: "yes" },
    { key: "allow", label: "Runs without asking", kind: "list", hint: "Rules, such as npm test." },
    { key: "fallback", label: "Fallback runtimes", kind: "list" },
    { key: "mentions", label: "Mentions", kind: "list", hint: "Handles, such as @coder." },
    { key: "timeout", label: "Seconds of silence allowed", kind: "number", fallback: "300" },
    { key: "maxConcurrent", label: "Turns at once", kind: "number", fallback: "4" },
    ...budgetFields(),
  ];
  return (
    <>
      <Entries
        title="Agents"
        description="Each is a folder with its own runtime and rights."
        section="agents"
        noun="an agent"
        entries={agents}
        fields={fields}
        summary={({ runtime = "claude", model, mode = "ask", description }) => [runtime, model, mode, description]}
        badges={(id, { enabled }) =>
          id === defaultAgent ? <Badge tone="accent">default</Badge> : enabled === false && <Badge>off</Badge>
        }
      />
      <Card>
        <Field label="Default agent" hint="It answers wherever no other is named.">
          <Select value={defaultAgent} onChange={(event) => choose.mutate(event.target.value)}>
            {Object.keys(agents).map((id) => (
              <option key={id}>{id}</option>
            ))}
          </Select>
        </Field>
      </Card>
    </>
  );
}

export function Users({ settings: { users, agents } }: { settings: Settings }) {
  const fields: KeyField[] = [
    { key: "role", label: "Role", options: ["owner", "member", "guest"], fallback: "member" },
    { key: "ids", label: "Identities", kind: "list", hint: "Such as telegram:1001." },
    { key: "agents", label: "Agents", kind: "list", fallback: "The default agent", hint: "One on each line." },
    { key: "pin.agent", label: "Pinned to agent", options: Object.keys(agents) },
    { key: "pin.runtime", label: "Pinned to runtime" },
    { key: "pin.model", label: "Pinned to model" },
    { key: "maxMode", label: "Highest mode", options: MODES, fallback: "by role" },
    { key: "schedule", label: "May schedule jobs", kind: "switch", fallback: "by role" },
    { key: "blocked", label: "Blocked", kind: "switch", fallback: "no" },
    {
      key: "trusted",
      label: "Trusted",
      kind: "switch",
      fallback: "no",
      hint: "Approves their own commands, and so controls this machine.",
    },
    ...budgetFields(),
  ];
  return (
    <Entries
      title="Users"
      description="Nobody who is not listed gets an answer."
      section="users"
      noun="a user"
      entries={users}
      fields={fields}
      summary={({ ids, trusted }) => [ids ?? "No chat identity", trusted && "trusted"]}
      badges={(_id, { role = "member", blocked }) =>
        blocked ? (
          <Badge tone="danger">blocked</Badge>
        ) : (
          <Badge tone={role === "owner" ? "accent" : "neutral"}>{String(role)}</Badge>
        )
      }
    />
  );
}

function capsOf(budget: unknown): string {
  const caps = Object.entries(budget ?? {}).map(([key, amount]) => {
    const limit = key.endsWith("Usd") ? dollars(amount) : `${count(amount)} tokens`;
    return `${limit} a ${key.startsWith("daily") ? "day" : "month"}`;
  });
  return caps.join(" · ") || "No cap";
}

export function Budgets({ settings }: { settings: Settings }) {
  const [openTitle, setOpenTitle] = useState<string>();
  const subjectsIn = (section: string, noun: string, entries: Record<string, Entry>) =>
    Object.entries(entries).map(([id, { budget }]) => ({
      title: `${noun} ${id}`,
      section,
      id,
      entries,
      budget,
      fields: budgetFields(),
    }));
  const { usage } = settings;
  const subjects = [
    {
      title: "Jobs and webhooks",
      section: "usage",
      id: "unattended",
      entries: usage,
      budget: usage.unattended,
      fields: budgetFields(""),
    },
    ...subjectsIn("agents", "Agent", settings.agents),
    ...subjectsIn("users", "User", settings.users),
  ];
  const open = subjects.find(({ title }) => title === openTitle);
  return (
    <>
      <Card title="Caps" description="At 80% the owners are warned, and at 100% new turns are refused.">
        <ul className="list">
          {subjects.map(({ title, budget }) => (
            <li key={title} className="row">
              <span className="grow">{title}</span>
              <span className="muted small">{capsOf(budget)}</span>
              <IconButton small icon={Pencil} label={`Edit the caps: ${title}`} onClick={() => setOpenTitle(title)} />
            </li>
          ))}
        </ul>
        {open && <EntryEditor {...open} onClose={() => setOpenTitle(undefined)} />}
      </Card>
      <BudgetsCard />
    </>
  );
}
