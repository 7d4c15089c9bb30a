import { keepPreviousData } from "@tanstack/react-query";
import { Brain, Pencil, Plus, SearchX, Sparkles, X } from "lucide-react";
import { useState } from "react";
import { ApiError, api, withParams } from "../../api/client.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { SearchBar } from "../../ui/search-bar.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Time } from "../../ui/time.tsx";
import { toast } from "../../ui/toast.tsx";
import { useSettled } from "../../ui/use-settled.ts";
import { type Note, NoteEditor, type Shelf } from "./note-editor.tsx";
import { useKeptDrafts } from "./use-draft.ts";

const PAGE_SIZE = 48;
/** A change by hand, or in another browser, causes no event. */
const POLL_MS = 10_000;
const SHELVES = {
  brain: {
    listKey: "facts",
    noun: "entry",
    hint: "Keep facts, notes and links here. Agents find them when they matter.",
  },
  wiki: {
    listKey: "articles",
    noun: "article",
    hint: "Agents compile your conversations into articles. You can also write one.",
  },
} as const;

type NotePage = { facts?: Note[]; articles?: Note[]; next_offset?: number };
type Facet = { name: "category" | "tag"; value: string };

function NoteCard({
  shelf,
  note,
  onOpen,
  onFacet,
}: {
  shelf: Shelf;
  note: Note;
  onOpen(): void;
  onFacet(facet: Facet): void;
}) {
  const { id, title, content, type, category, tags, access, version } = note;
  const path = `/api/v1/${shelf}`;
  const facets = tags.map((value): Facet => ({ name: "tag", value }));
  if (category) facets.unshift({ name: "category", value: category });
  return (
    <Card>
      <div className="title-row">
        <button type="button" className="title-button" onClick={onOpen}>
          {title || "Untitled"}
        </button>
        {note.writable && (
          <DeleteButton
            name={title}
            remove={() => api.delete(withParams(`${path}/${id}`, { version }))}
            refreshes={[path]}
          />
        )}
      </div>
      <p className="excerpt">{content}</p>
      <div className="row note-facts muted small">
        {shelf === "brain" && <Badge tone="accent">{type}</Badge>}
        {access !== "private" && <Badge tone="info">{access}</Badge>}
        {facets.map((facet) => (
          <button
            key={facet.name + facet.value}
            type="button"
            className="badge"
            data-tone="neutral"
            onClick={() => onFacet(facet)}
          >
            {facet.name === "tag" ? `#${facet.value}` : facet.value}
          </button>
        ))}
        <Time at={note.updated_at} />
      </div>
    </Card>
  );
}

function OpenedNote({ shelf, id, onDone }: { shelf: Shelf; id: string; onDone(): void }) {
  const query = useApi<Note>(`/api/v1/${shelf}/${id}`, undefined, { gcTime: 0 });
  const isGone = query.error instanceof ApiError && query.error.status === 404;
  if (!query.data && !isGone) return <Loaded query={query}>{() => null}</Loaded>;
  return <NoteEditor shelf={shelf} id={id} note={isGone ? undefined : query.data} onDone={onDone} />;
}

function CompileButton() {
  const compile = useAction(() => api.post<{ reason: string | null }>("/api/v1/wiki/compile"), {
    onSuccess: ({ reason }) => toast(reason ?? "Compiling. New articles will appear here."),
  });
  return (
    <Button icon={Sparkles} busy={compile.isPending} onClick={() => compile.mutate()}>
      Compile now
    </Button>
  );
}

export function Notes({ shelf }: { shelf: Shelf }) {
  const { listKey, noun, hint } = SHELVES[shelf];
  const { role } = useViewer();
  const [words, setWords] = useState("");
  const [facet, setFacet] = useState<Facet>();
  const [offset, setOffset] = useState(0);
  const [opened, setOpened] = useState<{ id?: string }>();
  const q = useSettled(words);
  const params = { q, offset, limit: PAGE_SIZE, ...(facet && { [facet.name]: facet.value }) };
  const query = useApi<NotePage>(`/api/v1/${shelf}`, params, {
    placeholderData: keepPreviousData,
    refetchInterval: POLL_MS,
  });
  const drafts = useKeptDrafts<{ title: string }>(`/api/v1/${shelf}/`);
  const nextOffset = query.data?.next_offset;
  const close = () => setOpened(undefined);

  function filter(nextWords: string, nextFacet?: Facet): void {
    setWords(nextWords);
    setFacet(nextFacet);
    setOffset(0);
  }

  function list(page: NotePage) {
    const notes = page[listKey] ?? [];
    if (notes.length === 0 && (q || facet)) return <Empty icon={SearchX} title="Nothing matches" />;
    if (notes.length === 0)
      return (
        <Empty icon={Brain} title="Nothing here yet">
          {hint}
        </Empty>
      );
    return (
      <div className="grid">
        {notes.map((note) => (
          <NoteCard
            key={note.id}
            shelf={shelf}
            note={note}
            onOpen={() => setOpened(note)}
            onFacet={(picked) => filter(words, picked)}
          />
        ))}
      </div>
    );
  }

  return (
    <>
      <SearchBar words={words} onWords={(typed) => filter(typed, facet)}>
        {facet && (
          <Button icon={X} aria-label={`Clear the filter ${facet.value}`} onClick={() => filter(words)}>
            {facet.value}
          </Button>
        )}
        {shelf === "wiki" && role === "owner" && <CompileButton />}
        <Button variant="primary" icon={Plus} onClick={() => setOpened({})}>
          New {noun}
        </Button>
      </SearchBar>
      {drafts.length > 0 && (
        <div className="row">
          {drafts.map(({ id, value }) => (
            <Button key={id} className="kept-draft" small icon={Pencil} onClick={() => setOpened({ id })}>
              <span className="truncate">Draft: {value.title || "Untitled"}</span>
            </Button>
          ))}
        </div>
      )}
      <Loaded query={query}>{list}</Loaded>
      <div className="row">
        {offset > 0 && <Button onClick={() => setOffset(offset - PAGE_SIZE)}>Previous</Button>}
        {nextOffset && <Button onClick={() => setOffset(nextOffset)}>Next</Button>}
      </div>
      {opened && (
        <Dialog wide title={opened.id ? `Edit the ${noun}` : `New ${noun}`} onClose={close}>
          {opened.id ? (
            <OpenedNote shelf={shelf} id={opened.id} onDone={close} />
          ) : (
            <NoteEditor shelf={shelf} onDone={close} />
          )}
        </Dialog>
      )}
    </>
  );
}
