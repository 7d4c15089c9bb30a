import { Archive, Check, Pencil, Sparkles, Undo2 } from "lucide-react";
import type { Reading } from "../../../src/boards/cards.ts";
import { api } from "../../api/client.ts";
import { changedFields, splitList } from "../../api/forms.ts";
import { useAction } from "../../api/queries.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button, IconButton } from "../../ui/button.tsx";
import { type BoardCard, isBeingWorkedOn, useIsMine, Work } from "../../ui/card-work.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { Field, Input, Select, Textarea } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Options } from "../../ui/options.tsx";
import { Card } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";

export type Item = Reading & BoardCard;

export const PATH = "/api/v1/content";
export const TYPES: Item["type"][] = ["article", "video", "paper", "repo", "other"];
const refreshes = [PATH];
const MAX_TITLE_CHARS = 500;

/** Without an `id`, the item is new. */
export function ItemDialog({ item, onClose }: { item: Partial<Item>; onClose(): void }) {
  async function save(values: Record<string, string>) {
    const title = values.title?.trim() || values.url?.slice(0, MAX_TITLE_CHARS);
    if (!title) throw new Error("Give an address or a title.");
    const fields = { ...values, title, tags: splitList(values.tags) };
    return item.id ? api.patch(`${PATH}/${item.id}`, changedFields(item, fields)) : api.post(PATH, fields);
  }
  return (
    <FormDialog
      title={item.id ? "Edit the item" : "Add to the list"}
      submit={save}
      refreshes={refreshes}
      onClose={onClose}
    >
      <Field label="Address">
        <Input name="url" type="url" placeholder="https://" defaultValue={item.url} />
      </Field>
      <Field label="Title">
        <Input name="title" maxLength={MAX_TITLE_CHARS} defaultValue={item.title} />
      </Field>
      <div className="field-grid">
        <Field label="Type">
          <Select name="type" defaultValue={item.type}>
            <Options values={TYPES} />
          </Select>
        </Field>
        <Field label="Source">
          <Input name="source" maxLength={100} defaultValue={item.source} />
        </Field>
      </div>
      <Field label="Tags">
        <Input name="tags" placeholder="one, two" defaultValue={item.tags?.join(", ")} />
      </Field>
      {item.id && (
        <Field label="Summary">
          <Textarea name="summary" defaultValue={item.summary} />
        </Field>
      )}
    </FormDialog>
  );
}

export function ItemCard({ item, onEdit }: { item: Item; onEdit(): void }) {
  const { title, url, type, status, source, tags, summary } = item;
  const path = `${PATH}/${item.id}`;
  const origin = source || (URL.canParse(url) && new URL(url).hostname);
  const isMine = useIsMine(item);
  const move = useAction((to: Item["status"]) => api.patch(path, { status: to }), { refreshes });
  const summarise = useAction(() => api.post(`${path}/summarise`), { refreshes });
  return (
    <Card>
      <div className="title-row">
        <h2 className="grow reading-title">
          {url ? (
            <a href={url} target="_blank" rel="noreferrer">
              {title}
            </a>
          ) : (
            title
          )}
        </h2>
        <IconButton small icon={Pencil} label={`Edit ${title}`} onClick={onEdit} />
        <DeleteButton name={title} remove={() => api.delete(path)} refreshes={refreshes} />
      </div>
      <div className="row muted small">
        <Badge tone="accent">{type}</Badge>
        {tags.map((tag) => (
          <Badge key={tag}>#{tag}</Badge>
        ))}
        {!isMine && <Badge>{item.scope}</Badge>}
        <span>
          {origin && `${origin} · `}
          <Time at={item.created_at} />
        </span>
      </div>
      {summary && <Markdown text={summary} />}
      <div className="heading">
        <div className="row">
          {isMine && (
            <Button
              small
              icon={Sparkles}
              busy={summarise.isPending || isBeingWorkedOn(item)}
              onClick={() => summarise.mutate()}
            >
              Summarise
            </Button>
          )}
          {status === "queued" ? (
            <Button small icon={Check} onClick={() => move.mutate("read")}>
              Mark read
            </Button>
          ) : (
            <Button small icon={Undo2} onClick={() => move.mutate("queued")}>
              Queue again
            </Button>
          )}
          {status !== "archived" && (
            <IconButton small icon={Archive} label="Archive" onClick={() => move.mutate("archived")} />
          )}
        </div>
        <Work card={item} />
      </div>
    </Card>
  );
}
