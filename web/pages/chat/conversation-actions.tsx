import { Pencil } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../../api/client.ts";
import { IconButton } from "../../ui/button.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { Field, Input } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { HISTORY_PATH, historyPath, sessionPath } from "./use-thread.ts";

export function ConversationActions({ id, title }: { id: string; title: string }) {
  const [, navigate] = useLocation();
  const [isRenaming, setRenaming] = useState(false);
  async function remove(): Promise<void> {
    await api.delete(historyPath(id));
    navigate("/", { replace: true });
  }
  return (
    <>
      <IconButton small icon={Pencil} label="Rename the conversation" onClick={() => setRenaming(true)} />
      <DeleteButton name={title} remove={remove} refreshes={[HISTORY_PATH]}>
        Its messages and attachments go. What the agent wrote to files or to its memory stays.
      </DeleteButton>
      {isRenaming && (
        <FormDialog
          title="Rename the conversation"
          submit={(values) => api.patch(historyPath(id), values)}
          refreshes={[HISTORY_PATH, sessionPath(id)]}
          onClose={() => setRenaming(false)}
        >
          <Field label="Title">
            <Input name="title" required maxLength={200} defaultValue={title} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
