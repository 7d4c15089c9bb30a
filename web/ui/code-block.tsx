import { Check, Copy } from "lucide-react";
import { useEffect, useState } from "react";
import { IconButton } from "./button.tsx";
import { toast } from "./toast.tsx";

const HIGHLIGHT_DELAY_MS = 80;
const MAX_HIGHLIGHTED_CHARACTERS = 30_000;

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      toast.error("The browser allows copying only over HTTPS or on localhost. Select the text instead.");
    }
  }
  return <IconButton icon={isCopied ? Check : Copy} label={label} small onClick={copy} />;
}

/** Colours arrive once the code has stopped growing. What has been added since shows plain. */
function useHighlighted(code: string, language?: string) {
  const [done, setDone] = useState({ code: "", html: "" });
  useEffect(() => {
    if (!language || code.length > MAX_HIGHLIGHTED_CHARACTERS) return;
    const timer = setTimeout(async () => {
      const { default: highlighter } = await import("highlight.js/lib/common");
      if (highlighter.getLanguage(language)) setDone({ code, html: highlighter.highlight(code, { language }).value });
    }, HIGHLIGHT_DELAY_MS);
    return () => clearTimeout(timer);
  }, [code, language]);
  return code.startsWith(done.code)
    ? { html: done.html, rest: code.slice(done.code.length) }
    : { html: "", rest: code };
}

export function CodeBlock({ code, language }: { code: string; language?: string }) {
  const { html, rest } = useHighlighted(code, language);
  return (
    <div className="code-block">
      <div className="code-block-bar">
        <span>{language}</span>
        <CopyButton text={code} label="Copy the code" />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: long lines scroll by keyboard */}
      <pre tabIndex={0}>
        {/* biome-ignore lint/security/noDangerouslySetInnerHtml: the highlighter escapes the code */}
        <code dangerouslySetInnerHTML={{ __html: html }} />
        <code>{rest}</code>
      </pre>
    </div>
  );
}
