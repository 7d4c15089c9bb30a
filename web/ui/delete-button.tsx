import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "./button.tsx";
import { FormDialog } from "./form-dialog.tsx";

interface DeleteButtonProps {
  name: string;
  remove(): Promise<unknown>;
  refreshes: string[];
  /** What else goes with it. */
  children?: ReactNode;
}

export function DeleteButton({ name, remove, refreshes, children }: DeleteButtonProps) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <IconButton small icon={Trash2} label={`Delete ${name}`} onClick={() => setAsking(true)} />
      {isAsking && (
        <FormDialog
          title={`Delete “${name}”?`}
          verb="Delete"
          isDangerous
          submit={remove}
          refreshes={refreshes}
          onClose={() => setAsking(false)}
        >
          <p>{children} This cannot be undone.</p>
        </FormDialog>
      )}
    </>
  );
}
