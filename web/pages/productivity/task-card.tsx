import { useDraggable } from "@dnd-kit/core";
import { Bot, CalendarDays, GripVertical } from "lucide-react";
import { api } from "../../api/client.ts";
import { Badge } from "../../ui/badge.tsx";
import { IconButton } from "../../ui/button.tsx";
import { isBeingWorkedOn, useIsMine, Work } from "../../ui/card-work.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { PATH, type Task } from "./tasks.ts";

const PRIORITY_TONES = { urgent: "danger", high: "warn", medium: "info", low: "neutral" } as const;
const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export interface CardActions {
  onEdit(task: Task): void;
  onHandOver(task: Task): void;
}

function Due({ date, isDone }: { date: string; isDone: boolean }) {
  // With a time and no zone, it is read as local.
  const end = new Date(`${date}T23:59:59`);
  const isOverdue = !isDone && end.getTime() < Date.now();
  return (
    <Badge tone={isOverdue ? "danger" : "neutral"}>
      <CalendarDays />
      {isOverdue && "Overdue: "}
      {dayFormat.format(end)}
    </Badge>
  );
}

export function TaskLabels({ task: { priority, project, due_date, status } }: { task: Task }) {
  return (
    <>
      <Badge tone={PRIORITY_TONES[priority]}>{priority}</Badge>
      {project && <Badge tone="accent">{project}</Badge>}
      {due_date && <Due date={due_date} isDone={status === "done"} />}
    </>
  );
}

export function TaskCard({ task, onEdit, onHandOver }: CardActions & { task: Task }) {
  const { id, title, description } = task;
  const { setNodeRef, setActivatorNodeRef, listeners, attributes, isDragging } = useDraggable({ id });
  const isMine = useIsMine(task);
  return (
    <li ref={setNodeRef} className="task" data-dragging={isDragging || undefined}>
      <div className="task-body" {...listeners}>
        <div className="title-row">
          <button type="button" className="title-button" onClick={() => onEdit(task)}>
            {title}
          </button>
          <IconButton
            ref={setActivatorNodeRef}
            className="task-grip"
            small
            icon={GripVertical}
            label={`Move ${title}`}
            {...attributes}
          />
        </div>
        {description && <p className="excerpt">{description}</p>}
      </div>
      <div className="title-row">
        <div className="row grow">
          <TaskLabels task={task} />
          {!isMine && <Badge>{task.scope}</Badge>}
        </div>
        {isMine && (
          <IconButton
            small
            icon={Bot}
            label={`Hand ${title} to an agent`}
            disabled={isBeingWorkedOn(task)}
            onClick={() => onHandOver(task)}
          />
        )}
        <DeleteButton name={title} remove={() => api.delete(`${PATH}/${id}`)} refreshes={[PATH]} />
      </div>
      <Work card={task} />
    </li>
  );
}
