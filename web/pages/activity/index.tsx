import "./activity.css";
import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, History, ListFilter, SearchX } from "lucide-react";
import { useId, useState } from "react";
import { useSearchParams } from "wouter";
import { api, type Params, withParams } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Button } from "../../ui/button.tsx";
import { Field, Input, Select } from "../../ui/field.tsx";
import { Options } from "../../ui/options.tsx";
import { Card, Page } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Deliveries } from "./deliveries.tsx";
import { TimelineDialog } from "./timeline.tsx";
import { type ActivityPage, STATE_TONES, TurnRow } from "./turn-row.tsx";

const PATH = "/api/v1/activity";
const PAGE_SIZE = 50;
const SOURCES =
  "http telegram discord slack whatsapp webex gitlab webhook job heartbeat hook background delegation board".split(" ");

type Filters = Record<string, string | undefined>;

/** The gateway searches a stretch of the history at a time, so one page can take several requests. */
async function fetchPage(params: Params, signal: AbortSignal): Promise<ActivityPage> {
  const page = await api.get<ActivityPage>(PATH, { ...params, limit: PAGE_SIZE });
  while (page.next && page.turns.length < PAGE_SIZE && !signal.aborted) {
    const more = await api.get<ActivityPage>(PATH, {
      ...params,
      before: page.next,
      limit: PAGE_SIZE - page.turns.length,
    });
    page.turns.push(...more.turns);
    page.next = more.next;
  }
  return page;
}

/** Midnight in the browser's time zone. Undefined for a date that is still being typed. */
function startOfDay(day: string | undefined, daysLater = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.getFullYear() > 1970 && date.getFullYear() < 9999 ? date.toISOString() : undefined;
}

function FilterBar({ filters, onChange }: { filters: Filters; onChange(changes: Filters): void }) {
  const agents = useApi<{ id: string }[]>("/agents").data ?? [];
  const isOwner = useViewer().role === "owner";
  const sourceList = useId();
  const [isOpen, setOpen] = useState(Object.keys(filters).some((name) => name !== "q"));
  const bind = (name: string) => ({
    value: filters[name] ?? "",
    onChange: (event: { target: { value: string } }) => onChange({ [name]: event.target.value }),
  });
  const choice = (label: string, name: string, options: string[]) => (
    <Field label={label}>
      <Select {...bind(name)}>
        <option value="">Any</option>
        <Options values={options} />
      </Select>
    </Field>
  );
  return (
    <search className="activity-filters" data-open={isOpen || undefined}>
      <Input type="search" aria-label="Search messages" placeholder="Search messages" maxLength={200} {...bind("q")} />
      <Button className="phone-only" icon={ListFilter} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Filters
      </Button>
      {choice("State", "state", Object.keys(STATE_TONES))}
      {choice(
        "Agent",
        "agent",
        agents.map(({ id }) => id),
      )}
      <Field label="Source">
        <Input placeholder="Any" list={sourceList} {...bind("source")} />
      </Field>
      {isOwner && (
        <Field label="User">
          <Input placeholder="Anyone" {...bind("user")} />
        </Field>
      )}
      <Field label="From">
        <Input type="date" {...bind("from")} />
      </Field>
      <Field label="To">
        <Input type="date" {...bind("to")} />
      </Field>
      <datalist id={sourceList}>
        <Options values={SOURCES} />
      </datalist>
    </search>
  );
}

function Turns({ filters, onClear }: { filters: Filters; onClear(): void }) {
  const [cursors, setCursors] = useState<number[]>([]);
  const { from, to, ...plain } = filters;
  const params = { ...plain, since: startOfDay(from), until: startOfDay(to, 1), before: cursors.at(-1) };
  const query = useQuery({
    // A search can read the whole history, so it is not run again for every event.
    queryKey: [plain.q || plain.user || plain.source || plain.agent ? "search" : PATH, "page", params],
    queryFn: ({ signal }) => fetchPage(params, signal),
    staleTime: 0,
  });
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty icon={SearchX} title="No turn matches" action={<Button onClick={onClear}>Clear the filters</Button>} />
  ) : (
    <Empty icon={History} title="Nothing has happened yet">
      Every message, job and webhook shows here with what it did.
    </Empty>
  );
  return (
    <Loaded query={query}>
      {({ turns, next }) => (
        <>
          {turns.length === 0 && empty}
          <ul className="list" aria-label="Turns">
            {turns.map((turn) => (
              <TurnRow key={turn.turn_id} turn={turn} href={withParams("/", { ...filters, turn: turn.turn_id })} />
            ))}
          </ul>
          {(next || cursors.length > 0) && (
            <nav className="row" aria-label="Pages of turns">
              <Button
                icon={ChevronLeft}
                disabled={cursors.length === 0}
                onClick={() => setCursors(cursors.slice(0, -1))}
              >
                Newer
              </Button>
              <Button icon={ChevronRight} disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
                Older
              </Button>
            </nav>
          )}
        </>
      )}
    </Loaded>
  );
}

export default function Activity() {
  const [search, setSearch] = useSearchParams();
  const { turn, ...filters } = Object.fromEntries(search);
  useRefreshOn([PATH]);
  function change(changes: Filters): void {
    const given = Object.entries({ ...filters, ...changes }).filter((entry): entry is [string, string] => !!entry[1]);
    setSearch(given, { replace: true });
  }
  return (
    <Page title="Activity" description="Every turn, with its way from the queue to the chat.">
      <Deliveries />
      <Card>
        <FilterBar filters={filters} onChange={change} />
        <Turns key={JSON.stringify(filters)} filters={filters} onClear={() => setSearch({})} />
      </Card>
      {turn && <TimelineDialog turnId={turn} onClose={() => change({})} />}
    </Page>
  );
}
