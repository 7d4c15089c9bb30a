import { Undo2 } from "lucide-react";
import { useState } from "react";
import type { diffSchema } from "../../../src/http/routes/diff.ts";
import type { Reply } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { Badge, Notice } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Loaded } from "../../ui/states.tsx";
import "./diff.css";

type Diff = Reply<typeof diffSchema>;
type ChangedFile = Diff["files"][number];

/** Larger ones start folded, and are drawn only once they are opened. */
const OPEN_FILES = 20;
const OPEN_LINES = 400;
const MAX_FILES = 500;
const SIGNS = { added: "+", removed: "−", context: "" };
const HIDDEN = {
  secret: "Not shown, since it may hold secrets.",
  binary: "A binary file.",
  large: "Too large to show.",
};

function Hunk({ header, lines }: ChangedFile["hunks"][number]) {
  return (
    <tbody>
      <tr data-kind="header">
        <td colSpan={4}>{header}</td>
      </tr>
      {lines.map((line) => (
        <tr key={`${line.old} ${line.new}`} data-kind={line.kind}>
          <td className="diff-margin">{line.old}</td>
          <td className="diff-margin">{line.new}</td>
          <td className="diff-margin">{SIGNS[line.kind]}</td>
          <td className="diff-text">{line.text}</td>
        </tr>
      ))}
    </tbody>
  );
}

function FileView({ file, place }: { file: ChangedFile; place: number }) {
  const { path, status, added, removed, hidden, hunks } = file;
  const [isOpen, setOpen] = useState(place < OPEN_FILES && added + removed <= OPEN_LINES);
  return (
    <details className="diff-file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="diff-path">{path}</span>
        {status !== "modified" && <Badge tone={status === "added" ? "ok" : "danger"}>{status}</Badge>}
        <span className="diff-counts">
          <span data-tone="ok">+{added}</span> <span data-tone="danger">−{removed}</span>
        </span>
      </summary>
      {hunks.length === 0 && <p className="muted small">{hidden ? HIDDEN[hidden] : "No line differs."}</p>}
      {isOpen && hunks.length > 0 && (
        <table aria-label={path}>
          {hunks.map((hunk) => (
            <Hunk key={hunk.header} {...hunk} />
          ))}
        </table>
      )}
    </details>
  );
}

interface DiffDialogProps {
  turnId: string;
  onClose(): void;
  onUndo(): void;
}

export default function DiffDialog({ turnId, onClose, onUndo }: DiffDialogProps) {
  const query = useApi<Diff>(`/api/v1/turns/${turnId}/diff`, undefined, { staleTime: 0 });
  return (
    <Dialog title="Changes" wide onClose={onClose}>
      <Loaded query={query}>
        {({ files, uncovered, undone }) => (
          <>
            <div className="diff-files">
              {files.slice(0, MAX_FILES).map((file, place) => (
                <FileView key={file.path} file={file} place={place} />
              ))}
              {files.length > MAX_FILES && <p className="muted small">And {files.length - MAX_FILES} more files.</p>}
              {uncovered.length > 0 && <Notice tone="warn">Not covered: {uncovered.join(", ")}</Notice>}
            </div>
            <div className="row">
              <Button icon={Undo2} disabled={undone} onClick={onUndo}>
                {undone ? "Undone" : "Undo these changes"}
              </Button>
            </div>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
