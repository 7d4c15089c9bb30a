import type { FormEvent, ReactNode } from "react";
import { useAction } from "../api/queries.ts";
import { Notice } from "./badge.tsx";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";

interface FormDialogProps {
  title: string;
  verb?: string;
  isDangerous?: boolean;
  wide?: boolean;
  /** Gets the named fields. If it fails, the dialog stays open with the gateway's reason. */
  submit(values: Record<string, string>): Promise<unknown>;
  refreshes: string[];
  onClose(): void;
  children: ReactNode | ((error: string) => ReactNode);
}

export function FormDialog({
  title,
  verb = "Save",
  isDangerous,
  wide,
  submit,
  refreshes,
  onClose,
  children,
}: FormDialogProps) {
  const { mutate, isPending, error } = useAction(submit, { refreshes, onSuccess: onClose, onError() {} });
  function onSubmit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    mutate(Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>);
  }
  return (
    <Dialog title={title} wide={wide} onClose={onClose}>
      <form className="stack form-dialog" onSubmit={onSubmit}>
        {typeof children === "function" ? children(error?.message ?? "") : children}
        <footer className="stack">
          {error && <Notice tone="danger">{error.message}</Notice>}
          <div className="row">
            <Button onClick={onClose}>Cancel</Button>
            <Button type="submit" variant={isDangerous ? "danger" : "primary"} busy={isPending}>
              {verb}
            </Button>
          </div>
        </footer>
      </form>
    </Dialog>
  );
}
