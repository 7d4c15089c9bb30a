import type { ComponentProps } from "react";
import { useApi } from "../api/queries.ts";
import { Select } from "./field.tsx";

/** The agents that the viewer may use. The empty value leaves the choice to the gateway. */
export function AgentSelect(props: ComponentProps<"select">) {
  const ids = useApi<{ id: string }[]>("/agents").data?.map(({ id }) => id) ?? [];
  const chosen = String(props.value ?? props.defaultValue ?? "");
  return (
    <Select {...props}>
      {[...new Set(["", ...ids, chosen])].map((id) => (
        <option key={id} value={id}>
          {id || "Default agent"}
        </option>
      ))}
    </Select>
  );
}
