import { Bot, Check, Cpu, type LucideIcon, Shield, Terminal } from "lucide-react";
import { DropdownMenu as Menu } from "radix-ui";
import type { ReactNode } from "react";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { Button } from "../../ui/button.tsx";
import { Loaded } from "../../ui/states.tsx";
import type { Agent, Runtime, Settings } from "./types.ts";

const MODES = [
  { value: "restricted", hint: "Reads the workspace, and nothing more" },
  { value: "ask", hint: "Asks before anything risky" },
  { value: "yolo", hint: "Never asks" },
];

function Option({ value, hint, disabled }: { value: string; hint?: string; disabled?: boolean }) {
  return (
    <Menu.RadioItem className="option" value={value} disabled={disabled}>
      <span className="grow">
        {value}
        {hint && <small>{hint}</small>}
      </span>
      <Menu.ItemIndicator>
        <Check />
      </Menu.ItemIndicator>
    </Menu.RadioItem>
  );
}

// Options are drawn only in an open menu, which matters here: listing models can start a CLI.
function Models({ agent, runtime }: Settings) {
  const query = useApi<{ models: { id: string; name?: string }[] }>("/api/v1/models", { agent, runtime });
  return (
    <Loaded query={query}>
      {({ models }) =>
        [{ id: "default", name: "The agent's or runtime's own" }, ...models.filter(({ id }) => id !== "default")].map(
          ({ id, name }) => <Option key={id} value={id} hint={name} />,
        )
      }
    </Loaded>
  );
}

export function Pickers({ settings, onChange }: { settings: Settings; onChange(change: Partial<Settings>): void }) {
  const { max_mode } = useViewer();
  const agents = useApi<Agent[]>("/agents").data ?? [];
  const runtimes = useApi<{ runtimes: Runtime[] }>("/api/v1/runtimes", { agent: settings.agent }).data?.runtimes ?? [];
  const ceiling = MODES.findIndex(({ value }) => value === max_mode);

  const picker = (name: keyof Settings, label: string, icon: LucideIcon, options: ReactNode) => (
    <Menu.Root modal={false}>
      <Menu.Trigger asChild>
        <Button
          variant="ghost"
          small
          icon={icon}
          title={label}
          aria-label={`${label}: ${settings[name]}`}
          data-value={settings[name]}
        >
          <span className="truncate">{settings[name]}</span>
        </Button>
      </Menu.Trigger>
      <Menu.Portal>
        <Menu.Content className="options picker-menu" side="top" align="start" sideOffset={6} collisionPadding={8}>
          <Menu.RadioGroup
            value={settings[name]}
            onValueChange={(value) => value !== settings[name] && onChange({ [name]: value })}
          >
            {options}
          </Menu.RadioGroup>
        </Menu.Content>
      </Menu.Portal>
    </Menu.Root>
  );

  return (
    <div className="pickers">
      {picker(
        "agent",
        "Agent",
        Bot,
        agents.map(({ id, description }) => <Option key={id} value={id} hint={description} />),
      )}
      {picker(
        "runtime",
        "Runtime",
        Terminal,
        runtimes
          .toSorted((a, b) => Number(!!a.problem) - Number(!!b.problem))
          .map(({ id, title, problem }) => (
            <Option key={id} value={id} hint={problem ? `${title}: not set up` : title} disabled={!!problem} />
          )),
      )}
      {picker("model", "Model", Cpu, <Models {...settings} />)}
      {picker(
        "mode",
        "Mode",
        Shield,
        MODES.map((mode, index) => <Option key={mode.value} {...mode} disabled={index > ceiling} />),
      )}
    </div>
  );
}
