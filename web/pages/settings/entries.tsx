import { Pencil, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api } from "../../api/client.ts";
import { Button, IconButton } from "../../ui/button.tsx";
import { Field, Input } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty } from "../../ui/states.tsx";
import { type KeyField, KeyFields, patchOf } from "./fields.tsx";
import { AFTER_SAVE, type Entry, SETTINGS_PATH } from "./settings.ts";

interface EditorProps {
  title: string;
  section: string;
  /** Left out for a new entry. */
  id?: string;
  entries: Record<string, Entry>;
  fields: KeyField[];
  onClose(): void;
}

export function EntryEditor({ title, section, id, entries, fields, onClose }: EditorProps) {
  // As it was on opening: against a fresher copy, untouched fields would undo someone else's change.
  const [entry] = useState((id && entries[id]) || {});
  const [name, setName] = useState(id ?? "");
  async function save(values: Record<string, string>) {
    if (!id && Object.hasOwn(entries, name)) throw new Error(`"${name}" exists already. Choose another key.`);
    await api.patch(SETTINGS_PATH, { [section]: { [name]: patchOf(entry, fields, values) } });
  }
  return (
    <FormDialog title={title} wide={fields.length > 4} submit={save} refreshes={AFTER_SAVE} onClose={onClose}>
      {(error) => (
        <>
          {!id && (
            <Field label="Key" hint="Letters, digits, - and _. It cannot be changed later.">
              <Input
                required
                pattern="[A-Za-z0-9][\w\-]{0,63}"
                value={name}
                onChange={(event) => setName(event.target.value)}
              />
            </Field>
          )}
          <KeyFields entry={entry} fields={fields} path={`${section}.${name}`} error={error} />
        </>
      )}
    </FormDialog>
  );
}

interface EntriesProps extends Pick<EditorProps, "title" | "section" | "entries" | "fields"> {
  noun: string;
  description: string;
  badges(id: string, entry: Entry): ReactNode;
  summary(entry: Entry): unknown[];
}

/** A list of agents or users, to add to, edit and remove from. */
export function Entries({ title, noun, description, badges, summary, ...editor }: EntriesProps) {
  const [open, setOpen] = useState<{ id?: string; isRemoval?: boolean }>();
  const onClose = () => setOpen(undefined);
  const remove = () => api.patch(SETTINGS_PATH, { [editor.section]: { [open?.id ?? ""]: null } });
  const rows = Object.entries(editor.entries);
  const add = (
    <Button small variant="primary" icon={Plus} onClick={() => setOpen({})}>
      Add {noun}
    </Button>
  );
  return (
    <Card title={title} description={description} actions={add}>
      {rows.length === 0 && <Empty title="None yet" />}
      <ul className="list">
        {rows.map(([id, entry]) => (
          <li key={id} className="row">
            <div className="grow">
              <div className="row">
                <h3>{id}</h3>
                {badges(id, entry)}
              </div>
              <p className="muted small truncate">{summary(entry).flat().filter(Boolean).join(" · ")}</p>
            </div>
            <IconButton small icon={Pencil} label={`Edit ${id}`} onClick={() => setOpen({ id })} />
            <IconButton small icon={Trash2} label={`Remove ${id}`} onClick={() => setOpen({ id, isRemoval: true })} />
          </li>
        ))}
      </ul>
      {open?.isRemoval && (
        <FormDialog
          title={`Remove ${open.id}?`}
          verb="Remove"
          isDangerous
          submit={remove}
          refreshes={AFTER_SAVE}
          onClose={onClose}
        >
          <p>The entry leaves the config. Conversations and files stay.</p>
        </FormDialog>
      )}
      {open && !open.isRemoval && (
        <EntryEditor title={open.id ? `Edit ${open.id}` : `Add ${noun}`} id={open.id} {...editor} onClose={onClose} />
      )}
    </Card>
  );
}
