import "./second-brain.css";
import { useLocation, useSearchParams } from "wouter";
import { withParams } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { AgentFiles } from "./documents.tsx";
import { Notes } from "./notes.tsx";
import { Skills } from "./skills.tsx";

export default function SecondBrainPage() {
  const [location, navigate] = useLocation();
  const agent = useSearchParams()[0].get("agent") ?? "";
  const show = (tab: string, agent: string) => navigate(withParams(`/${tab}`, { agent }), { replace: true });
  const choice = { agent, onAgent: (picked: string) => show(current, picked) };
  const tabs = [
    { id: "brain", title: "Brain", content: <Notes shelf="brain" /> },
    { id: "wiki", title: "Wiki", content: <Notes shelf="wiki" /> },
    { id: "memory", title: "Memory", content: <AgentFiles kind="memory" {...choice} /> },
    { id: "persona", title: "Persona", content: <AgentFiles kind="persona" {...choice} /> },
    { id: "skills", title: "Skills", content: <Skills {...choice} /> },
  ];
  const current: string = tabs.find(({ id }) => location === `/${id}`)?.id ?? "brain";
  useRefreshOn(tabs.map(({ id }) => `/api/v1/${id}`));
  return (
    <Page title="Second Brain" description="What your agents know, as Markdown files.">
      <Tabs label="Second Brain" tabs={tabs} value={current} onChange={(tab) => show(tab, agent)} />
    </Page>
  );
}
