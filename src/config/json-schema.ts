import { z } from "zod";
import { configSchema } from "./schema/index.ts";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The file as people write it: for editors, the reference page and hints in errors. */
export function configJsonSchema(schema: z.ZodType = configSchema): JsonSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    // zod leaves out the default of a value that it transforms, such as a word that may come in any letter case.
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      if (def.type === "default" || def.type === "prefault") jsonSchema.default = def.defaultValue;
      if (def.type === "pipe" && def.in._zod.def.type === "prefault") {
        jsonSchema.default = (def.in as z.ZodPrefault).def.defaultValue;
      }
    },
  });
}

/** The forms that a value may take: the members of a union, or just the one. */
export function formsOf(node: JsonSchema | boolean | unknown[] | undefined): JsonSchema[] {
  if (typeof node !== "object" || Array.isArray(node)) return [];
  const members = node.anyOf ?? node.oneOf ?? node.allOf;
  return members ? members.flatMap(formsOf) : [node];
}
