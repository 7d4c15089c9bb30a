import type { ReactNode } from "react";
import { Input } from "./field.tsx";

interface SearchBarProps {
  words: string;
  onWords(words: string): void;
  /** Filters and actions, which stand beside the field. */
  children?: ReactNode;
}

export function SearchBar({ words, onWords, children }: SearchBarProps) {
  return (
    <div className="row search-bar">
      <Input
        type="search"
        aria-label="Search"
        placeholder="Search"
        value={words}
        onChange={(event) => onWords(event.target.value)}
      />
      {children}
    </div>
  );
}
