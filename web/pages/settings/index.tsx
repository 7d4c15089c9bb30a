import type { ComponentType } from "react";
import { useLocation } from "wouter";
import { useViewer } from "../../api/viewer.ts";
import { Notice } from "../../ui/badge.tsx";
import { Page } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { BudgetsCard } from "../command-center/budgets.tsx";
import { Agents, Budgets, Users } from "./config-tabs.tsx";
import { Secrets, Tokens } from "./credentials.tsx";
import { type Settings, useSettings } from "./settings.ts";
import { Todos } from "./todos.tsx";

function WithSettings({ View }: { View: ComponentType<{ settings: Settings }> }) {
  return (
    <Loaded query={useSettings()}>
      {(settings) => (
        <>
          {settings.problem && (
            <Notice tone="danger">
              The config file has a problem, so the last good one is in force. {settings.problem}
            </Notice>
          )}
          <View settings={settings} />
        </>
      )}
    </Loaded>
  );
}

const todos = { id: "todos", title: "To-dos", content: <Todos /> };
const OWNER_TABS = [
  ...Object.entries({ Agents, Users, Budgets, Tokens, Secrets }).map(([title, View]) => ({
    id: title.toLowerCase(),
    title,
    content: <WithSettings View={View} />,
  })),
  todos,
];
const OTHERS_TABS = [todos, { id: "budgets", title: "Budgets", content: <BudgetsCard /> }];

export default function SettingsPage() {
  const { user, role } = useViewer();
  const [location, navigate] = useLocation();
  const tabs = role === "owner" ? OWNER_TABS : OTHERS_TABS;
  const current = tabs.find(({ id }) => location === `/${id}`) ?? tabs[0];
  const description =
    role === "owner"
      ? "A change is saved to trunkline.jsonc, keeps its comments, and applies at once."
      : `You are ${user}, a ${role}. Owners set agents, rights and budgets.`;
  return (
    <Page title="Settings" description={description}>
      <Tabs label="Settings" tabs={tabs} value={current?.id} onChange={(id) => navigate(`/${id}`, { replace: true })} />
    </Page>
  );
}
