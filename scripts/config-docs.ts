// Writes the JSON Schema, and the part of docs/configuration.md that follows the marker, from the config's schema.
import { readFileSync, writeFileSync } from "node:fs";
import { configJsonSchema } from "../src/config/json-schema.ts";
import { referenceTables } from "../src/config/reference.ts";

const PAGE = "docs/configuration.md";
const MARKER = "<!-- `npm run docs` writes the rest of this page from src/config/schema. -->";

const schema = configJsonSchema();
const [head] = readFileSync(PAGE, "utf8").split(MARKER);
writeFileSync(PAGE, `${head}${MARKER}\n\n${referenceTables(schema)}`);
writeFileSync("docs/trunkline.schema.json", `${JSON.stringify(schema, null, 2)}\n`);
