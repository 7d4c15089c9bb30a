import { useId } from "react";
import { api } from "../../api/client.ts";
import { changedFields } from "../../api/forms.ts";
import { AgentSelect } from "../../ui/agent-select.tsx";
import { Field, Input, Select, Textarea } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Options } from "../../ui/options.tsx";
import { COLUMNS, PATH, PRIORITIES, STATUSES, type Task } from "./tasks.ts";

/** Without an `id`, the task is new. */
export function TaskDialog({ task, projects, onClose }: { task: Partial<Task>; projects: string[]; onClose(): void }) {
  const projectList = useId();
  function save(values: Record<string, string>) {
    const fields = { ...values, due_date: values.due_date || null };
    return task.id ? api.patch(`${PATH}/${task.id}`, changedFields(task, fields)) : api.post(PATH, fields);
  }
  return (
    <FormDialog title={task.id ? "Edit the task" : "New task"} submit={save} refreshes={[PATH]} onClose={onClose}>
      <Field label="Title">
        <Input name="title" required maxLength={500} defaultValue={task.title} />
      </Field>
      <Field label="Description" hint="An agent that takes the task is given the title and this.">
        <Textarea name="description" defaultValue={task.description} />
      </Field>
      <div className="field-grid">
        <Field label="Column">
          <Select name="status" defaultValue={task.status}>
            {STATUSES.map((status) => (
              <option key={status} value={status}>
                {COLUMNS[status]}
              </option>
            ))}
          </Select>
        </Field>
        <Field label="Priority">
          <Select name="priority" defaultValue={task.priority ?? "medium"}>
            <Options values={PRIORITIES} />
          </Select>
        </Field>
        <Field label="Project">
          <Input name="project" list={projectList} maxLength={100} defaultValue={task.project} />
        </Field>
        <Field label="Due">
          <Input name="due_date" type="date" defaultValue={task.due_date ?? ""} />
        </Field>
      </div>
      <datalist id={projectList}>
        <Options values={projects} />
      </datalist>
    </FormDialog>
  );
}

export function HandOverDialog({ task, onClose }: { task: Task; onClose(): void }) {
  return (
    <FormDialog
      title={`Hand over “${task.title}”`}
      verb="Start"
      submit={({ agent }) => api.post(`${PATH}/${task.id}/assign`, { agent: agent || undefined })}
      refreshes={[PATH]}
      onClose={onClose}
    >
      <Field label="Agent" hint="It works with your rights, in a new conversation. The card moves as it works.">
        <AgentSelect name="agent" />
      </Field>
    </FormDialog>
  );
}
