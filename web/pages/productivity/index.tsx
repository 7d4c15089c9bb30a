import "./productivity.css";
import { Kanban, Plus } from "lucide-react";
import { useState } from "react";
import { useRefreshOn } from "../../api/events.ts";
import { useApi } from "../../api/queries.ts";
import { Button } from "../../ui/button.tsx";
import { Select } from "../../ui/field.tsx";
import { Options } from "../../ui/options.tsx";
import { Page } from "../../ui/page.tsx";
import { SearchBar } from "../../ui/search-bar.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Board } from "./board.tsx";
import { HandOverDialog, TaskDialog } from "./task-dialogs.tsx";
import { PATH, type Task } from "./tasks.ts";

export default function ProductivityPage() {
  useRefreshOn([PATH]);
  const query = useApi<{ tasks: Task[] }>(PATH);
  const [words, setWords] = useState("");
  const [picked, setPicked] = useState("");
  const [edited, setEdited] = useState<Partial<Task>>();
  const [handed, setHanded] = useState<Task>();
  const projects = [...new Set(query.data?.tasks.map((task) => task.project))].filter(Boolean).sort();
  const project = projects.includes(picked) ? picked : "";
  const matches = (task: Task) =>
    (!project || task.project === project) &&
    `${task.title} ${task.description}`.toLowerCase().includes(words.trim().toLowerCase());

  return (
    <Page
      title="Productivity"
      description="Move a card yourself, or hand it to an agent."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setEdited({ project })}>
          New task
        </Button>
      }
    >
      <Loaded query={query}>
        {({ tasks }) =>
          tasks.length === 0 ? (
            <Empty icon={Kanban} title="No tasks yet">
              Add one here, or ask an agent to put one on your board.
            </Empty>
          ) : (
            <>
              <SearchBar words={words} onWords={setWords}>
                <Select aria-label="Show a project" value={project} onChange={(event) => setPicked(event.target.value)}>
                  <option value="">All projects</option>
                  <Options values={projects} />
                </Select>
              </SearchBar>
              <Board tasks={tasks.filter(matches)} onEdit={setEdited} onHandOver={setHanded} />
            </>
          )
        }
      </Loaded>
      {edited && <TaskDialog task={edited} projects={projects} onClose={() => setEdited(undefined)} />}
      {handed && <HandOverDialog task={handed} onClose={() => setHanded(undefined)} />}
    </Page>
  );
}
