import type { FormEvent, KeyboardEvent, ReactNode } from "react";
import { Notice } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Field, Textarea } from "../../ui/field.tsx";
import type { Draft } from "./use-draft.ts";

interface DraftFormProps {
  draft: Draft;
  /** The saved text, shown in a conflict. */
  theirs: string;
  writable: boolean;
  children: ReactNode;
}

export function DraftForm({ draft, theirs, writable, children }: DraftFormProps) {
  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    draft.save();
  }
  function onKeyDown(event: KeyboardEvent<HTMLFormElement>): void {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
  return (
    <form className="stack" onSubmit={onSubmit} onKeyDown={onKeyDown}>
      {draft.hasConflict && (
        <div role="alert">
          <Notice tone="warn">
            This was changed while you were editing. Copy what you want from the saved version into your draft, then
            choose which to keep.
          </Notice>
        </div>
      )}
      <div className="draft-sides">
        <div className="stack">{children}</div>
        {draft.hasConflict && (
          <Field label="Saved version">
            <Textarea className="source-text" readOnly value={theirs} />
          </Field>
        )}
      </div>
      {writable ? (
        <div className="row draft-actions">
          <span className="muted small">{draft.isDirty && "Unsaved draft"}</span>
          {draft.isDirty && <Button onClick={draft.discard}>Discard my draft</Button>}
          {draft.hasConflict && <Button onClick={draft.keepMine}>Keep my draft</Button>}
          <Button type="submit" variant="primary" busy={draft.isSaving} disabled={!draft.isDirty || draft.hasConflict}>
            Save
          </Button>
        </div>
      ) : (
        <p className="muted small">Only owners and trusted members can change this.</p>
      )}
    </form>
  );
}
