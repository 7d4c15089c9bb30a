export interface Finding {
  level: "ok" | "warning" | "error";
  topic: string;
  text: string;
  fix?: string;
}

export const ok = (topic: string, text: string): Finding => ({ level: "ok", topic, text });
export const warning = (topic: string, text: string, fix: string): Finding => ({ level: "warning", topic, text, fix });
/** Without a `fix`, the text names it. */
export const fault = (topic: string, text: string, fix?: string): Finding => ({ level: "error", topic, text, fix });
