import { useApi } from "../../api/queries.ts";
import { Card, Page } from "../../ui/page.tsx";
import { Loaded } from "../../ui/states.tsx";

export default function Chat() {
  const list = useApi<{ sessions: { session_id: string; title: string }[] }>("/api/v1/history/sessions");
  return (
    <Page title="Chat">
      <Loaded query={list}>
        {({ sessions }) => sessions.map((session) => <Card key={session.session_id}>{session.title}</Card>)}
      </Loaded>
    </Page>
  );
}
