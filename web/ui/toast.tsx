import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { IconButton } from "./button.tsx";

const SHOWN_MS = { ok: 4000, danger: 10_000 };

interface Toast {
  text: string;
  tone: keyof typeof SHOWN_MS;
}

let toasts: Toast[] = [];
let onChange = () => {};

function dismiss(gone: Toast): void {
  toasts = toasts.filter((shown) => shown !== gone);
  onChange();
}

function show(added: Toast): void {
  toasts = [...toasts.filter(({ text }) => text !== added.text), added];
  onChange();
  setTimeout(() => dismiss(added), SHOWN_MS[added.tone]);
}

export function toast(text: string): void {
  show({ text, tone: "ok" });
}

toast.error = (error: unknown) =>
  show({ text: error instanceof Error ? error.message : String(error), tone: "danger" });

function subscribe(listener: () => void): () => void {
  onChange = listener;
  return () => {};
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useSyncExternalStore(subscribe, () => toasts).map((shown) => (
        <div key={shown.text} className="toast glass" data-tone={shown.tone}>
          {shown.tone === "ok" ? <CircleCheck /> : <CircleAlert />}
          <span className="grow">{shown.text}</span>
          <IconButton icon={X} label="Dismiss" small onClick={() => dismiss(shown)} />
        </div>
      ))}
    </div>
  );
}
