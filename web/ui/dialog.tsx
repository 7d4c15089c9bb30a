import { X } from "lucide-react";
import { Dialog as Kit } from "radix-ui";
import { type ReactNode, useRef } from "react";
import { IconButton } from "./button.tsx";

interface DialogProps {
  /** Leave it out to show the dialog for as long as it is rendered. */
  open?: boolean;
  onClose(): void;
  title: string;
  description?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

function Content({ title, description, wide, children }: Omit<DialogProps, "onClose">) {
  const opener = useRef(document.activeElement as HTMLElement | null);
  return (
    <Kit.Content
      className="dialog"
      data-wide={wide || undefined}
      onCloseAutoFocus={() => opener.current?.focus()}
      {...(description ? {} : { "aria-describedby": undefined })}
    >
      <header>
        <Kit.Title>{title}</Kit.Title>
        {description && <Kit.Description className="muted small">{description}</Kit.Description>}
      </header>
      {children}
      <Kit.Close asChild>
        <IconButton className="dialog-close" icon={X} label="Close" small />
      </Kit.Close>
    </Kit.Content>
  );
}

export function Dialog({ open = true, onClose, ...content }: DialogProps) {
  return (
    <Kit.Root open={open} onOpenChange={onClose}>
      <Kit.Portal>
        <Kit.Overlay className="overlay">
          <Content {...content} />
        </Kit.Overlay>
      </Kit.Portal>
    </Kit.Root>
  );
}
