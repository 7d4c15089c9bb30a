import "./content-intel.css";
import { BookOpen, Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useRefreshOn } from "../../api/events.ts";
import { useApi } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Select } from "../../ui/field.tsx";
import { Options } from "../../ui/options.tsx";
import { Page } from "../../ui/page.tsx";
import { SearchBar } from "../../ui/search-bar.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { usePaging } from "../../ui/use-paging.tsx";
import { type Item, ItemCard, ItemDialog, PATH, TYPES } from "./item.tsx";

const STAGES = [
  { id: "queued", title: "Queued", empty: "Nothing to read", hint: "Add a link here, or ask an agent to save one." },
  { id: "read", title: "Read", empty: "Nothing read yet", hint: "What you mark as read is kept here." },
  { id: "archived", title: "Archived", empty: "Nothing archived", hint: "Archive what you want out of the way." },
];

const textOf = ({ title, url, source, summary, tags }: Item) =>
  [title, url, source, summary, ...tags.map((tag) => `#${tag}`)].join(" ").toLowerCase();

function Nothing({ isFiltered, title, hint }: { isFiltered: boolean; title: string; hint: string }) {
  if (isFiltered) return <Empty icon={SearchX} title="Nothing matches" />;
  return (
    <Empty icon={BookOpen} title={title}>
      {hint}
    </Empty>
  );
}

function Items({ items, onEdit }: { items: Item[]; onEdit(item: Item): void }) {
  const { shown, more } = usePaging(items);
  return (
    <>
      {shown.map((item) => (
        <ItemCard key={item.id} item={item} onEdit={() => onEdit(item)} />
      ))}
      {more}
    </>
  );
}

export default function ContentIntelPage() {
  useRefreshOn([PATH]);
  const query = useApi<{ items: Item[] }>(PATH);
  const [location, navigate] = useLocation();
  const [words, setWords] = useState("");
  const [type, setType] = useState("");
  const [edited, setEdited] = useState<Partial<Item>>();
  const matches = (item: Item) => (!type || item.type === type) && textOf(item).includes(words.trim().toLowerCase());
  const current = STAGES.find(({ id }) => location === `/${id}`)?.id ?? "queued";

  function tabsOf(all: Item[]) {
    return STAGES.map(({ id, title, empty, hint }) => {
      const items = all.filter((item) => item.status === id && matches(item));
      return {
        id,
        title: (
          <>
            {title} <Badge>{items.length}</Badge>
          </>
        ),
        content:
          items.length > 0 ? (
            <Items items={items} onEdit={setEdited} />
          ) : (
            <Nothing isFiltered={!!(words || type)} title={empty} hint={hint} />
          ),
      };
    });
  }

  return (
    <Page
      title="Content Intel"
      description="Your reading list."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setEdited({})}>
          Add an item
        </Button>
      }
    >
      <SearchBar words={words} onWords={setWords}>
        <Select aria-label="Show a type" value={type} onChange={(event) => setType(event.target.value)}>
          <option value="">All types</option>
          <Options values={TYPES} />
        </Select>
      </SearchBar>
      <Loaded query={query}>
        {({ items }) => (
          <Tabs
            label="Reading list"
            tabs={tabsOf(items)}
            value={current}
            onChange={(id) => navigate(`/${id}`, { replace: true })}
          />
        )}
      </Loaded>
      {edited && <ItemDialog item={edited} onClose={() => setEdited(undefined)} />}
    </Page>
  );
}
