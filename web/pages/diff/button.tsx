import { FileDiff } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Button } from "../../ui/button.tsx";

const DiffDialog = lazy(() => import("./dialog.tsx"));

/** Shows nothing for a turn whose notes report no change. */
export function DiffButton({ turnId, notes, onUndo }: { turnId: string; notes: string[]; onUndo(): void }) {
  const [isOpen, setOpen] = useState(false);
  if (!notes.some((note) => /^Changed \d+ file/.test(note))) return null;
  function undo() {
    setOpen(false);
    onUndo();
  }
  return (
    <div className="row">
      <Button small icon={FileDiff} onClick={() => setOpen(true)}>
        View the diff
      </Button>
      <Suspense>{isOpen && <DiffDialog turnId={turnId} onClose={() => setOpen(false)} onUndo={undo} />}</Suspense>
    </div>
  );
}
