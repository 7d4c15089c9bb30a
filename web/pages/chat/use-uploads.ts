import { type DragEvent, useState } from "react";
import { api, withParams } from "../../api/client.ts";
import { toast } from "../../ui/toast.tsx";
import type { StoredFile } from "./types.ts";
import { sessionPath } from "./use-thread.ts";

interface Upload {
  key: number;
  name: string;
  /** Once it has arrived. */
  stored?: StoredFile;
}

export type Uploads = ReturnType<typeof useUploads>;

let nextKey = 0;

/** The files that will go with the next message. */
export function useUploads(sessionId: string, ensureSession: () => Promise<unknown>) {
  const [files, setFiles] = useState<Upload[]>([]);
  const [isDropping, setDropping] = useState(false);

  async function store(file: File, voice?: true): Promise<StoredFile> {
    await ensureSession();
    return api.post(withParams(`${sessionPath(sessionId)}/files`, { name: file.name, voice }), file);
  }

  const remove = (...keys: number[]) => setFiles((all) => all.filter(({ key }) => !keys.includes(key)));

  function add(chosen: Iterable<File>): void {
    for (const file of chosen) {
      const added = { key: nextKey++, name: file.name };
      setFiles((all) => [...all, added]);
      store(file).then(
        (stored) => setFiles((all) => all.map((one) => (one === added ? { ...added, stored } : one))),
        (error) => {
          remove(added.key);
          toast.error(`${file.name}: ${error.message}`);
        },
      );
    }
  }

  function onDrag(event: DragEvent): void {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setDropping(event.type === "dragover");
    if (event.type === "drop") add(event.dataTransfer.files);
  }

  const transcribe = async (recording: File) => (await store(recording, true)).transcript ?? "";
  const dropZone = { onDragOver: onDrag, onDragLeave: onDrag, onDrop: onDrag };
  return { files, add, remove, transcribe, isDropping, dropZone };
}
