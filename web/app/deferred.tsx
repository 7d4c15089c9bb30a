import { type ComponentType, useEffect, useState } from "react";
import { Failed, Loading } from "../ui/states.tsx";

/** A page whose script is fetched when it is first opened. React's `lazy` would hold it back for 300 ms more. */
export function Deferred({ load }: { load(): Promise<{ default: ComponentType }> }) {
  const [{ View, error }, setState] = useState<{ View?: ComponentType; error?: Error }>({});
  useEffect(() => {
    load().then(
      (module) => setState({ View: module.default }),
      (failure) => setState({ error: failure }),
    );
  }, [load]);
  if (View) return <View />;
  // Most likely an upgrade has replaced the script.
  return error ? <Failed error={error} onRetry={() => location.reload()} /> : <Loading />;
}
