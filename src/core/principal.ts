/** From least to most permissive. */
export const MODES = ["restricted", "ask", "yolo"] as const;
export type Mode = (typeof MODES)[number];

export const ROLES = ["owner", "member", "guest"] as const;
export type Role = (typeof ROLES)[number];

export function lowerMode(a: Mode, b: Mode): Mode {
  return MODES.indexOf(a) <= MODES.indexOf(b) ? a : b;
}

/** Who is asking, with their rights. */
export interface Principal {
  /** A key of `users` in the config. An id with a colon, such as `local:owner`, is a sender that the gateway made. */
  id: string;
  role: Role;
  /** May approve their own commands and edit outside a sandbox. Always true for owners. */
  trusted: boolean;
  /** The most that any of their turns may do. */
  maxMode: Mode;
  maySchedule?: boolean;
  /** The agents that they may use. Absent for all. */
  agents?: string[];
  pin?: { agent?: string; runtime?: string; model?: string };
  /** How many times the request has passed between machines. Whatever is begun for it inherits the count. */
  hops?: number;
  /** Another gateway asks for any one of its people, so nothing is private to this user: it would reach the others. */
  isShared?: boolean;
}
