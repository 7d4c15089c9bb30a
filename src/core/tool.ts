import type { z } from "zod";

/** One of the gateway's own tools. `Caller` is the running turn, whose sender's rights it must keep to. */
export interface Tool<Caller, Input extends z.ZodObject = z.ZodObject> {
  name: string;
  /** Short: it is paid for on every turn. */
  description: string;
  input: Input;
  /** Whether it changes anything beyond answering the turn's own chat. If so, `restricted` turns may not call it. */
  writes: boolean;
  /** Models are told of it only while this holds. Default: always. */
  isOffered?(): boolean;
  /** Returns what the model reads. It refuses by throwing a `UserError`. */
  run(input: z.output<Input>, caller: Caller): string | Promise<string>;
}
