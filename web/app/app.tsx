import { useEffect } from "react";
import { followEvents } from "../api/events.ts";
import { CONFIG_PATH, queryClient, useApi } from "../api/queries.ts";
import { type PublicConfig, type Viewer, ViewerContext } from "../api/viewer.ts";
import { Loaded } from "../ui/states.tsx";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

function SignedIn({ config }: { config: PublicConfig }) {
  const me = useApi<Viewer>("/api/v1/auth/me");
  useEffect(() => {
    const leaving = new AbortController();
    void followEvents(leaving.signal);
    return () => {
      leaving.abort();
      // The next person at this browser must not see this one's drafts or data.
      sessionStorage.clear();
      queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== CONFIG_PATH });
    };
  }, []);
  return (
    <Loaded query={me}>
      {(viewer) => (
        <ViewerContext value={viewer}>
          <Shell config={config} />
        </ViewerContext>
      )}
    </Loaded>
  );
}

export function App() {
  const query = useApi<PublicConfig>(CONFIG_PATH);
  return (
    <Loaded query={query}>
      {(config) => (config.signed_in_as ? <SignedIn key={config.signed_in_as} config={config} /> : <SignIn />)}
    </Loaded>
  );
}
