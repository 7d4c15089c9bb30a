/** Calls the gateway's public API as the owner, and throws if it refuses. */
export type Api = <Result = unknown>(method: string, path: string, body?: object) => Promise<Result>;

/** What the scripted model does when a message holds `prompt`. */
export interface Scene {
  prompt: string;
  /** Tool calls to make first, in the model stub's directives: `RUN[[ls]] THEN CALL[[tool {}]]`. */
  act?: string;
  reply: string;
}

/** One page's sample data. Every title says that it is a sample. */
export interface Sample {
  /** Top-level keys for the demo's config. */
  config?: object;
  scenes?: Scene[];
  seed(api: Api, home: string): Promise<void>;
  /** Stops any fake server that it started. */
  close?(): Promise<void>;
}
