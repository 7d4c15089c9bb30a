import { Tabs as Kit } from "radix-ui";
import type { ReactNode } from "react";

interface TabsProps {
  /** Names the set for screen readers. */
  label: string;
  tabs: { id: string; title: ReactNode; content: ReactNode }[];
  /** Give both to keep the choice elsewhere, such as in the address. */
  value?: string;
  onChange?(id: string): void;
}

/** On a phone the tabs scroll sideways, and the chosen one may be past the edge. */
const reveal = (tab: HTMLElement | null) => void tab?.scrollIntoView({ block: "nearest", inline: "nearest" });

export function Tabs({ label, tabs, value, onChange }: TabsProps) {
  return (
    <Kit.Root className="stack" defaultValue={tabs[0]?.id} value={value} onValueChange={onChange}>
      <Kit.List className="tab-list" aria-label={label}>
        {tabs.map(({ id, title }) => (
          <Kit.Trigger key={id} className="tab" value={id} ref={id === value ? reveal : undefined}>
            {title}
          </Kit.Trigger>
        ))}
      </Kit.List>
      {tabs.map(({ id, content }) => (
        <Kit.Content key={id} value={id}>
          <div className="stack">{content}</div>
        </Kit.Content>
      ))}
    </Kit.Root>
  );
}
