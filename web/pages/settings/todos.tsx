import "./settings.css";
import { ListChecks, X } from "lucide-react";
import { type FormEvent, useState } from "react";
import { api } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Button, IconButton } from "../../ui/button.tsx";
import { Checkbox, Input } from "../../ui/field.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";

const PATH = "/api/v1/tasks";
/** To-dos are cards of the task board, in this project. */
const PROJECT = "To-do";
const refreshes = [PATH];

interface Task {
  id: string;
  title: string;
  status: string;
  project: string;
  scope: string;
}

function Todo({ task: { id, title, status } }: { task: Task }) {
  const tick = useAction((isDone: boolean) => api.patch(`${PATH}/${id}`, { status: isDone ? "done" : "todo" }), {
    refreshes,
  });
  const remove = useAction(() => api.delete(`${PATH}/${id}`), { refreshes });
  const isDone = tick.isPending ? tick.variables : status === "done";
  return (
    <li className="row todo">
      <div className="grow">
        <Checkbox label={title} checked={isDone} onChange={(event) => tick.mutate(event.target.checked)} />
      </div>
      <IconButton small icon={X} label={`Delete ${title}`} onClick={() => remove.mutate()} />
    </li>
  );
}

export function Todos() {
  const scope = `user:${useViewer().user}`;
  const [title, setTitle] = useState("");
  const add = useAction(() => api.post(PATH, { title, project: PROJECT }), {
    refreshes,
    onSuccess: () => setTitle(""),
  });
  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    add.mutate();
  }
  return (
    <Card title="Quick to-dos" description={`They are also on your task board, in the project “${PROJECT}”.`}>
      <form className="row" onSubmit={onSubmit}>
        <Input
          className="grow"
          aria-label="New to-do"
          placeholder="New to-do"
          maxLength={500}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <Button type="submit" variant="primary" disabled={!title.trim() || add.isPending}>
          Add
        </Button>
      </form>
      <Loaded query={useApi<{ tasks: Task[] }>(PATH)}>
        {({ tasks }) => {
          const todos = tasks.filter((task) => task.project === PROJECT && task.scope === scope);
          if (todos.length === 0) return <Empty icon={ListChecks} title="Nothing to do" />;
          return (
            <ul className="list">
              {todos.map((task) => (
                <Todo key={task.id} task={task} />
              ))}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
