import { createContext, use } from "react";
import type { Role } from "../../src/core/principal.ts";

export interface Viewer {
  user: string;
  role: Role;
  trusted: boolean;
  max_mode: string;
}

export interface PublicConfig {
  scheduler_enabled: boolean;
  signed_in_as?: string;
}

export const ViewerContext = createContext<Viewer | undefined>(undefined);

/** Who is signed in. */
export function useViewer(): Viewer {
  const viewer = use(ViewerContext);
  if (!viewer) throw new Error("useViewer is for pages, which show only after sign-in.");
  return viewer;
}
