import { useRef, useState } from "react";
import { ApiError } from "../../api/client.ts";
import { refresh, useAction } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { toast } from "../../ui/toast.tsx";

interface Versioned<Value> {
  value: Value;
  version: string;
}

interface DraftOptions<Value> {
  /** Names the document. Give the component a new `key` when it changes. */
  name: string;
  /** What the gateway has now. The version is empty if it has nothing. */
  stored: Versioned<Value>;
  write(draft: Versioned<Value>): Promise<{ version?: string }>;
  /** The path to fetch again after a save. */
  path: string;
  onSaved?(): void;
}

const useKey = (name: string) => `draft:${useViewer().user}:${name}`;

/** The drafts whose names begin with `prefix`, each with the rest of its name. */
export function useKeptDrafts<Value>(prefix: string): { id: string; value: Value }[] {
  const start = useKey(prefix);
  const kept = Object.entries<string>(localStorage).filter(([key]) => key.startsWith(start));
  return kept.map(([key, json]) => ({ id: key.slice(start.length), value: JSON.parse(json).value }));
}

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/**
 * A draft outlives the page, and keeps the version that it began from. A save repeats that version, so the gateway
 * refuses it if anyone has written meanwhile. Only `keepMine` moves a draft past someone else's edit.
 */
export function useDraft<Value>({ name, stored, write, path, onSaved }: DraftOptions<Value>) {
  const key = useKey(name);
  const [draft, setDraft] = useState<Versioned<Value> | null>(() => JSON.parse(localStorage.getItem(key) ?? "null"));
  const latest = useRef(draft);

  function keep(next: Versioned<Value> | null): void {
    latest.current = next;
    setDraft(next);
    try {
      if (next) localStorage.setItem(key, JSON.stringify(next));
      else localStorage.removeItem(key);
    } catch {
      toast.error("The browser has no room for this draft. Save it before you leave.");
    }
  }

  async function writeAndSettle(sent: Versioned<Value>): Promise<void> {
    const { version = "" } = await write(sent);
    await refresh(path);
    const typedSince = latest.current && !isSame(latest.current.value, sent.value) ? latest.current : null;
    keep(typedSince && { value: typedSince.value, version });
  }

  const saving = useAction(writeAndSettle, {
    done: "Saved",
    onSuccess: onSaved,
    // A conflict is shown with the other text, once that has been fetched.
    async onError(error) {
      await refresh(path);
      if (!(error instanceof ApiError && error.status === 409)) toast.error(error);
    },
  });

  const isDirty = !!draft && !isSame(draft.value, stored.value);
  const hasConflict = isDirty && !!stored.version && draft.version !== stored.version && !saving.isPending;
  return {
    value: draft?.value ?? stored.value,
    isDirty,
    hasConflict,
    isSaving: saving.isPending,
    edit(value: Value) {
      const isBack = isSame(value, stored.value) && !saving.isPending;
      keep(isBack ? null : { value, version: isDirty ? draft.version : stored.version });
    },
    save() {
      if (isDirty && !hasConflict && !saving.isPending) saving.mutate(draft);
    },
    discard: () => keep(null),
    keepMine: () => keep(draft && { value: draft.value, version: stored.version }),
  };
}

export type Draft = Omit<ReturnType<typeof useDraft>, "value" | "edit">;
