import {
  type Announcements,
  type CollisionDetection,
  DndContext,
  type DragEndEvent,
  DragOverlay,
  type KeyboardCoordinateGetter,
  KeyboardSensor,
  MouseSensor,
  pointerWithin,
  rectIntersection,
  TouchSensor,
  type UniqueIdentifier,
  useDroppable,
  useSensor,
  useSensors,
} from "@dnd-kit/core";
import { useState } from "react";
import { api } from "../../api/client.ts";
import { useAction } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { usePaging } from "../../ui/use-paging.tsx";
import { type CardActions, TaskCard, TaskLabels } from "./task-card.tsx";
import { byUrgency, COLUMNS, PATH, STATUSES, type Status, type Task } from "./tasks.ts";

const INSET_PX = 10;
const KEY_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** An arrow key jumps a whole column, whether the columns stand side by side or are stacked. */
const toNextColumn: KeyboardCoordinateGetter = (event, { context: { over, droppableRects }, currentCoordinates }) => {
  const step = KEY_STEPS[event.code];
  if (!step || !over) return undefined;
  event.preventDefault();
  const next = droppableRects.get(STATUSES[STATUSES.indexOf(over.id as Status) + step] ?? "");
  if (!next) return undefined;
  const isBeside = next.left !== over.rect.left;
  return { x: next.left + INSET_PX, y: isBeside ? currentCoordinates.y : next.top + INSET_PX };
};

const findColumn: CollisionDetection = (drag) =>
  drag.pointerCoordinates ? pointerWithin(drag) : rectIntersection(drag);

const MOUSE = { activationConstraint: { distance: 5 } };
/** A short hold, so that a swipe still scrolls. */
const TOUCH = { activationConstraint: { delay: 200, tolerance: 8 } };
const KEYBOARD = { coordinateGetter: toNextColumn, scrollBehavior: "auto" } as const;

const announcements: Announcements = {
  onDragStart: () => "Picked up the card.",
  onDragOver: ({ over }) => (over ? `Over ${COLUMNS[over.id as Status]}.` : "Over no column."),
  onDragEnd: ({ over }) => (over ? `Dropped in ${COLUMNS[over.id as Status]}.` : "The card stays where it was."),
  onDragCancel: () => "The card stays where it was.",
};

function Column({ status, tasks, ...actions }: CardActions & { status: Status; tasks: Task[] }) {
  const { setNodeRef, isOver } = useDroppable({ id: status });
  const { shown, more } = usePaging(tasks);
  return (
    <section ref={setNodeRef} className="board-column" aria-label={COLUMNS[status]} data-over={isOver || undefined}>
      <h2 className="row">
        {COLUMNS[status]} <Badge>{tasks.length}</Badge>
      </h2>
      <ul>
        {shown.map((task) => (
          <TaskCard key={task.id} task={task} {...actions} />
        ))}
      </ul>
      {tasks.length === 0 && <p className="board-gap muted small">Drop a card here</p>}
      {more}
    </section>
  );
}

export function Board({ tasks, ...actions }: CardActions & { tasks: Task[] }) {
  const sensors = useSensors(
    useSensor(MouseSensor, MOUSE),
    useSensor(TouchSensor, TOUCH),
    useSensor(KeyboardSensor, KEYBOARD),
  );
  const [draggedId, setDraggedId] = useState<UniqueIdentifier>();
  // Where cards were dropped, until the gateway has answered.
  const [dropped, setDropped] = useState<Record<string, Status | undefined>>({});
  const move = useAction(({ id, status }: Pick<Task, "id" | "status">) => api.patch(`${PATH}/${id}`, { status }), {
    refreshes: [PATH],
  });
  const shown = tasks.map((task) => ({ ...task, status: dropped[task.id] ?? task.status })).sort(byUrgency);
  const dragged = shown.find(({ id }) => id === draggedId);

  async function onDragEnd({ over }: DragEndEvent): Promise<void> {
    setDraggedId(undefined);
    if (!dragged || !over || over.id === dragged.status) return;
    const { id } = dragged;
    const status = over.id as Status;
    setDropped((all) => ({ ...all, [id]: status }));
    // A failure has its toast, and the card goes back.
    await move.mutateAsync({ id, status }).catch(() => {});
    setDropped((all) => (all[id] === status ? { ...all, [id]: undefined } : all));
  }

  return (
    <DndContext
      sensors={sensors}
      collisionDetection={findColumn}
      accessibility={{ announcements }}
      onDragStart={({ active }) => setDraggedId(active.id)}
      onDragCancel={() => setDraggedId(undefined)}
      onDragEnd={onDragEnd}
    >
      <div className="board">
        {STATUSES.map((status) => (
          <Column key={status} status={status} tasks={shown.filter((task) => task.status === status)} {...actions} />
        ))}
      </div>
      <DragOverlay dropAnimation={null}>
        {dragged && (
          <div className="task task-lifted">
            <strong>{dragged.title}</strong>
            <div className="row">
              <TaskLabels task={dragged} />
            </div>
          </div>
        )}
      </DragOverlay>
    </DndContext>
  );
}
