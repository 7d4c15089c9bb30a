import { useId, useState } from "react";
import { api } from "../../api/client.ts";
import { splitList } from "../../api/forms.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { AgentSelect } from "../../ui/agent-select.tsx";
import { Checkbox, Field, Input, Select, Textarea } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Options } from "../../ui/options.tsx";
import { toast } from "../../ui/toast.tsx";
import type { Runtime } from "../chat/types.ts";
import { Preview } from "./preview.tsx";
import { BASE, type Job, pathOf } from "./scheduler.ts";

const MODES = ["restricted", "ask", "yolo"];
const AGENTS_OWN = "The agent's";

function RunnerFields({ job }: { job: Partial<Job> }) {
  const { max_mode } = useViewer();
  const modelList = useId();
  const [agent, setAgent] = useState(job.agent ?? "");
  const [runtime, setRuntime] = useState(job.runtime ?? "");
  // Listing models can start a CLI, so it waits until the field is used.
  const [wantsModels, setWantsModels] = useState(false);
  const models = useApi<{ models: { id: string }[] }>("/api/v1/models", { agent, runtime }, { enabled: wantsModels });
  const runtimes = useApi<{ runtimes: Runtime[] }>("/api/v1/runtimes").data?.runtimes ?? [];
  const usable = runtimes.filter(({ problem }) => !problem).map(({ id }) => id);
  return (
    <div className="field-grid" data-narrow>
      <Field label="Agent">
        <AgentSelect name="agent" value={agent} onChange={(event) => setAgent(event.target.value)} />
      </Field>
      <Field label="Runtime">
        <Select name="runtime" value={runtime} onChange={(event) => setRuntime(event.target.value)}>
          <option value="">{AGENTS_OWN}</option>
          <Options values={[...new Set([...usable, runtime])].filter(Boolean)} />
        </Select>
      </Field>
      <Field label="Model">
        <Input
          name="model"
          list={modelList}
          placeholder={AGENTS_OWN}
          defaultValue={job.model}
          onFocus={() => setWantsModels(true)}
        />
      </Field>
      <Field label="Mode">
        <Select name="mode" defaultValue={job.mode}>
          <option value="">{AGENTS_OWN}</option>
          <Options values={MODES.slice(0, MODES.indexOf(max_mode) + 1)} />
        </Select>
      </Field>
      <datalist id={modelList}>
        <Options values={models.data?.models.map(({ id }) => id) ?? []} />
      </datalist>
    </div>
  );
}

function MoreFields({ job }: { job: Partial<Job> }) {
  const isOwner = useViewer().role === "owner";
  return (
    <details>
      <summary>More options</summary>
      <div className="stack job-more">
        <div className="field-grid" data-narrow>
          <Field label="Active hours">
            <Input name="activeHours" placeholder="08:00-22:00" defaultValue={job.activeHours} />
          </Field>
          <Field label="Time limit in seconds">
            <Input
              name="timeout"
              inputMode="decimal"
              pattern="[0-9]+([.][0-9]+)?"
              placeholder="1800"
              defaultValue={job.timeout}
            />
          </Field>
          {isOwner && (
            <Field label="Send results to">
              <Input name="deliver" placeholder="telegram:1001" defaultValue={job.deliver} />
            </Field>
          )}
        </div>
        {isOwner && (
          <Field label="Precheck" hint="A command. The agent runs only if it prints something.">
            <Input name="precheck" defaultValue={job.precheck} />
          </Field>
        )}
        <Field label="Allowed without asking" hint="One rule on each line. Anything else that would ask is refused.">
          <Textarea name="allow" rows={2} defaultValue={job.allow?.join("\n")} />
        </Field>
      </div>
    </details>
  );
}

/** Without an `id`, the job is new. */
export function JobForm({ job, onClose }: { job: Partial<Job>; onClose(): void }) {
  const [schedule, setSchedule] = useState(job.schedule ?? "");
  const [timezone, setTimezone] = useState(job.timezone ?? "");
  const zoneList = useId();

  async function save({ timeout, allow, notify, heartbeat, ...texts }: Record<string, string>): Promise<void> {
    const rules = splitList(allow, "\n");
    const body = {
      ...texts,
      timezone: timezone.trim(),
      timeout: timeout ? Number(timeout) : null,
      allow: rules.length > 0 ? rules : null,
      notify: !!notify,
      heartbeat: !!heartbeat,
    };
    const saved = await (job.id ? api.put<Job>(pathOf({ id: job.id }), body) : api.post<Job>(`${BASE}/jobs`, body));
    toast(`Saved “${saved.name}”`);
  }

  return (
    <FormDialog
      wide
      title={`${job.id ? "Edit the" : "New"} ${job.heartbeat ? "heartbeat" : "job"}`}
      submit={save}
      refreshes={[BASE]}
      onClose={onClose}
    >
      <Field label="Name">
        <Input name="name" required maxLength={200} defaultValue={job.name} />
      </Field>
      <Field label="Task">
        <Textarea name="task" required rows={2} placeholder="What the agent is asked" defaultValue={job.task} />
      </Field>
      <div className="field-grid" data-narrow>
        <Field label="Schedule">
          <Input
            name="schedule"
            required
            maxLength={200}
            placeholder="weekdays at 9, or 0 9 * * 1-5"
            value={schedule}
            onChange={(event) => setSchedule(event.target.value)}
          />
        </Field>
        <Field label="Time zone">
          <Input
            list={zoneList}
            placeholder="The gateway's"
            value={timezone}
            onChange={(event) => setTimezone(event.target.value)}
          />
        </Field>
        <datalist id={zoneList}>
          <Options values={Intl.supportedValuesOf("timeZone")} />
        </datalist>
      </div>
      <Preview schedule={schedule} timezone={timezone} />
      <RunnerFields job={job} />
      <Checkbox name="notify" label="Send each result to a chat" defaultChecked={job.notify ?? true} />
      <Checkbox name="heartbeat" label="Heartbeat: silent unless there is news" defaultChecked={job.heartbeat} />
      <MoreFields job={job} />
    </FormDialog>
  );
}
