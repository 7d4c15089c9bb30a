import type { Tokens } from "marked";
import { plainText } from "./dialect.ts";
import { type InlineContext, renderInline } from "./inline.ts";

/** About what a phone shows of monospace text before it wraps. */
const PHONE_COLUMNS = 34;
const GAP = "  ";

/** Aligned columns where they fit a phone; otherwise each row as lines of "heading: value". */
export function renderTable(table: Tokens.Table, context: InlineContext): string {
  const rows = [table.header, ...table.rows].map((row) =>
    row.map((cell) => renderInline(cell.tokens, { dialect: plainText, indent: "" })),
  );
  const widths = table.header.map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 1),
  );
  const rule = widths.map((width) => "─".repeat(width));
  if (rule.join(GAP).length > PHONE_COLUMNS) return renderRecords(table, context);

  const align = (cell: string, column: number) => {
    const width = widths[column] ?? 0;
    return table.align[column] === "right" ? cell.padStart(width) : cell.padEnd(width);
  };
  const lines = rows.toSpliced(1, 0, rule).map((row) => row.map(align).join(GAP).trimEnd());
  return context.dialect.codeBlock(lines.join("\n"), undefined);
}

function renderRecords({ header, rows }: Tokens.Table, context: InlineContext): string {
  const newline = `\n${context.indent}`;
  const headings = header.map((cell) => renderInline(cell.tokens, context, "bold"));
  if (rows.length === 0) return headings.join(newline);

  const renderField = (cell: Tokens.TableCell, column: number) => {
    const value = renderInline(cell.tokens, context);
    return headings[column] ? `${headings[column]}: ${value}` : value;
  };
  return rows.map((row) => row.map(renderField).join(newline)).join(`\n${newline}`);
}
