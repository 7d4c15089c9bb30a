import { Inbox, LoaderCircle, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  /** What would fill this place, and how. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon = Inbox, title, children, action }: EmptyProps) {
  return (
    <div className="state">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading() {
  return (
    <div className="state" role="status">
      <LoaderCircle className="spin" />
      <span className="sr-only">Loading</span>
    </div>
  );
}

export function Failed({ error, onRetry }: { error: Error; onRetry(): void }) {
  return (
    <div role="alert">
      <Empty icon={TriangleAlert} title="This did not load" action={<Button onClick={onRetry}>Try again</Button>}>
        {error.message}
      </Empty>
    </div>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** A query's loading and error states. Data that was once loaded stays up when a refresh fails. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>) {
  if (data !== undefined) return children(data);
  return error ? <Failed error={error} onRetry={() => refetch()} /> : <Loading />;
}
