import { type KeyboardEvent, useId, useState } from "react";
import { useApi } from "../../api/queries.ts";
import type { Agent } from "./types.ts";

interface Suggestion {
  word: string;
  usage?: string;
  hint: string;
}

function useKnownWords(): Suggestion[] {
  const listed = useApi<{ commands: { name: string; usage?: string; summary: string }[] }>("/api/v1/commands");
  const agents = useApi<Agent[]>("/agents").data ?? [];
  return [
    ...(listed.data?.commands ?? []).map(({ name, usage, summary }) => ({ word: `/${name}`, usage, hint: summary })),
    ...agents.map(({ id, description }) => ({ word: `@${id}`, hint: description || "Answers this one message" })),
  ];
}

function suggest(known: Suggestion[], text: string): Suggestion[] {
  if (!/^[/@]\S*$/.test(text)) return [];
  // An exact match comes first, so that "/mode" is not taken for "/model".
  const typed = text.toLowerCase();
  const found = known.filter(({ word }) => word.toLowerCase().startsWith(typed));
  return found.sort((a, b) => Number(b.word === typed) - Number(a.word === typed));
}

/** Completes a message's first word: a /command or an @agent. */
export function useTypeahead(text: string, setText: (text: string) => void) {
  const id = useId();
  const [cursor, setCursor] = useState({ text, index: 0, isDismissed: false });
  const known = useKnownWords();
  const found = suggest(known, text);
  const [firstWord = ""] = text.split(/\s/, 1);
  const isKnown = known.some(({ word }) => word.toLowerCase() === firstWord.toLowerCase());
  const { index, isDismissed } = cursor.text === text ? cursor : { index: 0, isDismissed: false };
  const active = isDismissed ? undefined : found[index];

  /** True if the key was for the list. */
  function handleKey({ key, shiftKey }: KeyboardEvent): boolean {
    if (!active || shiftKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      const next = (index + (key === "ArrowDown" ? 1 : -1) + found.length) % found.length;
      setCursor({ text, index: next, isDismissed });
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (key === "Escape") setCursor({ text, index, isDismissed: true });
    else if (key === "Tab" || (key === "Enter" && (active.word !== text || text.startsWith("@"))))
      setText(`${active.word} `);
    else return false;
    return true;
  }

  const list = active && (
    <div id={id} className="options typeahead" role="listbox" aria-label="Suggestions" tabIndex={0}>
      {found.map(({ word, usage, hint }, position) => (
        <div
          key={word}
          id={`${id}-${position}`}
          className="option"
          role="option"
          tabIndex={-1}
          aria-selected={position === index}
          onMouseDown={(event) => {
            event.preventDefault();
            setText(`${word} `);
          }}
        >
          <span>
            {word} <span className="muted">{usage}</span>
            <small>{hint}</small>
          </span>
        </div>
      ))}
    </div>
  );

  const fieldProps = active && { "aria-controls": id, "aria-activedescendant": `${id}-${index}` };
  return { list, handleKey, fieldProps, knownWord: isKnown && firstWord };
}
