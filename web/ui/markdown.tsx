// Markdown becomes React elements and never an HTML string, so nothing in it can run or load.
import "./markdown.css";
import { Image } from "lucide-react";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode, useMemo } from "react";
import remend from "remend";
import { CodeBlock } from "./code-block.tsx";

const SAFE_LINK = /^(https?:|mailto:)/i;
const OWN_FILE = /^\/api\/v1\/files\/[\w-]+$/;
const ENTITY = /&#?\w+;/g;

const parser = new DOMParser();
const decode = (text: string) =>
  text.replace(ENTITY, (entity) => parser.parseFromString(`<body>${entity}`, "text/html").body.textContent ?? entity);

function Anchor({ href, children }: { href: string; children: ReactNode }) {
  if (!SAFE_LINK.test(href) && !OWN_FILE.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Fetching a remote image would tell its host whatever the agent put in the address. */
function renderImage({ href, text }: Tokens.Image): ReactNode {
  if (OWN_FILE.test(href)) return <img src={href} alt={text} />;
  return (
    <Anchor href={href}>
      <Image /> {text || "Image"}
    </Anchor>
  );
}

function renderTable({ header, rows }: Tokens.Table): ReactNode {
  const row = (tag: string, cells: Tokens.TableCell[]) =>
    createElement(
      "tr",
      null,
      ...cells.map(({ align, tokens }) => createElement(tag, { style: { textAlign: align } }, renderAll(tokens))),
    );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls by keyboard
    <div className="markdown-table" tabIndex={0}>
      <table>
        <thead>{row("th", header)}</thead>
        {createElement("tbody", null, ...rows.map((cells) => row("td", cells)))}
      </table>
    </div>
  );
}

function render(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{renderAll(token.tokens)}</p>;
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, renderAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, renderAll(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{renderAll(token.items)}</ol>
      ) : (
        <ul>{renderAll(token.items)}</ul>
      );
    case "list_item":
      return <li>{renderAll(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />;
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <Anchor href={token.href}>{renderAll(token.tokens)}</Anchor>;
    case "image":
      return renderImage(token);
    case "table":
      return renderTable(token);
    case "text":
      return token.tokens ? renderAll(token.tokens) : decode(token.text);
    case "html":
      return token.block ? <p className="markdown-html">{token.text.trim()}</p> : token.text;
    default:
      return token.text;
  }
}

function renderAll(tokens: Token[]): ReactNode {
  return createElement(Fragment, null, ...tokens.map((token) => render(token as MarkedToken)));
}

/** While an answer grows, only its last block is drawn again. */
const Block = memo(
  ({ token }: { token: Token }) => render(token as MarkedToken),
  (before, after) => before.token.raw === after.token.raw,
);

function parse(text: string, isStreaming: boolean): Token[] {
  const lex = (source: string) => Lexer.lex(source, { gfm: true, breaks: true });
  try {
    const blocks = lex(text);
    const last = blocks.at(-1);
    if (!isStreaming || !last || last.type === "code") return blocks;
    return [...blocks.slice(0, -1), ...lex(remend(last.raw))];
  } catch {
    // Nested too deeply to parse.
    return [{ type: "html", block: true, raw: text, text }];
  }
}

/** With `streaming`, marks that are still open at the end show as if they were closed. */
export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }) {
  const blocks = useMemo(() => parse(text, streaming), [text, streaming]);
  return createElement("div", { className: "markdown" }, ...blocks.map((token) => createElement(Block, { token })));
}
