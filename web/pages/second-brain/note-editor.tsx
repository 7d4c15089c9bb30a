import { type ChangeEvent, useState } from "react";
import { api } from "../../api/client.ts";
import { changedFields, splitList } from "../../api/forms.ts";
import { useViewer } from "../../api/viewer.ts";
import { Notice } from "../../ui/badge.tsx";
import { Checkbox, Field, Input, Select, Textarea } from "../../ui/field.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Options } from "../../ui/options.tsx";
import { DraftForm } from "./draft-form.tsx";
import { useDraft } from "./use-draft.ts";

export type Shelf = "brain" | "wiki";

export interface Note {
  id: string;
  title: string;
  content: string;
  type: string;
  category: string;
  tags: string[];
  access: string;
  agents: string[];
  sources: string[];
  version?: string;
  writable: boolean;
  updated_at: string;
}

const TYPES = ["note", "fact", "url", "file"];
const BLANK = { title: "", content: "", type: "note", category: "", tags: "", access: "private", agents: "" };
type Form = typeof BLANK;

function formOf({ title, content, type, category, tags, access, agents }: Note): Form {
  return { title, content, type, category, tags: tags.join(", "), access, agents: agents.join(", ") };
}

const bodyOf = (form: Form) => ({ ...form, tags: splitList(form.tags), agents: splitList(form.agents) });

/** The saved entry's text, below each other field in which the draft differs from it. */
function describeSaved({ content, ...saved }: Form, mine: Form): string {
  const differing = Object.entries(changedFields(mine, saved)).map(([name, value]) => `${name}: ${value}\n`);
  return `${differing.join("")}\n${content}`.trim();
}

/** With an `id` but no `note`, the draft has outlived its note. */
export function NoteEditor({
  shelf,
  id = "",
  note,
  onDone,
}: {
  shelf: Shelf;
  id?: string;
  note?: Note;
  onDone(): void;
}) {
  const { trusted } = useViewer();
  const path = `/api/v1/${shelf}`;
  const saved = note ? formOf(note) : BLANK;
  const writable = note?.writable ?? true;
  const [isPreview, setPreview] = useState(!writable);
  const draft = useDraft({
    name: `${path}/${id}`,
    stored: { value: saved, version: note?.version ?? "" },
    write({ value, version }) {
      if (!note) return api.post<Note>(path, bodyOf(value));
      return api.patch<Note>(`${path}/${note.id}`, { ...changedFields(bodyOf(saved), bodyOf(value)), version });
    },
    path,
    onSaved: onDone,
  });
  const bind = (name: keyof Form) => ({
    value: draft.value[name],
    disabled: !writable || draft.isSaving,
    onChange: (event: ChangeEvent<{ value: string }>) => draft.edit({ ...draft.value, [name]: event.target.value }),
  });

  return (
    <DraftForm draft={draft} theirs={describeSaved(saved, draft.value)} writable={writable}>
      {id && !note && !draft.isSaving && (
        <Notice tone="warn">This was deleted or moved meanwhile. Saving makes a new one.</Notice>
      )}
      <Field label="Title">
        <Input maxLength={200} {...bind("title")} />
      </Field>
      {isPreview ? (
        <Markdown text={draft.value.content} />
      ) : (
        <Field label="Text">
          <Textarea rows={8} required {...bind("content")} />
        </Field>
      )}
      <Checkbox label="Preview" checked={isPreview} onChange={(event) => setPreview(event.target.checked)} />
      <div className="field-grid" data-narrow>
        {shelf === "brain" && (
          <Field label="Type">
            <Select {...bind("type")}>
              <Options values={[...new Set([...TYPES, saved.type])]} />
            </Select>
          </Field>
        )}
        <Field label="Category">
          <Input maxLength={100} {...bind("category")} />
        </Field>
        <Field label="Tags">
          <Input placeholder="one, two" {...bind("tags")} />
        </Field>
        {trusted && (
          <Field label="Who can read it">
            <Select {...bind("access")}>
              <option value="private">Private</option>
              <option value="shared">Some agents' users</option>
              <option value="public">Everyone</option>
            </Select>
          </Field>
        )}
        {draft.value.access === "shared" && (
          <Field label="Agents">
            <Input placeholder="coder, writer" {...bind("agents")} />
          </Field>
        )}
      </div>
      {!!note?.sources.length && <p className="excerpt">Sources: {note.sources.join(", ")}</p>}
    </DraftForm>
  );
}
