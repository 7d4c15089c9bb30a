import fc from "fast-check";
import { expect, test } from "vitest";
import { Store } from "../store/store.ts";
import { keywordsOf } from "./keywords.ts";
import { NoteIndex, noteSchema } from "./note-index.ts";
import { shelfOf, toNote } from "./shelves.ts";

test("no query is read as syntax: a note's own text finds it, and never another person's copy", () => {
  const store = new Store(":memory:");
  store.migrate([noteSchema]);
  const index = new NoteIndex(store);
  const syntax = ['"', "*", "^", "-", "+", ":", "(", ")", "{", "}", "\0", " ", " OR ", " NOT ", "NEAR(", "labels : "];
  const text = fc.string({ unit: fc.constantFrom(...syntax, "heron", "Ünï", "İ", "鷺", "😀", "a.ts", "don't", "7") });
  const property = fc.property(text, text, (before, after) => {
    const words = `${before} pelican ${after}`;
    for (const scope of ["user:ana", "user:ben"]) {
      const shelf = shelfOf("/knowledge", "wiki", scope);
      index.update(shelf.root, [], [toNote(shelf, "a.md", "1", words)]);
    }
    const query = { kinds: ["wiki"], audiences: ["user:ana"], limit: 10 };
    const scopesOf = (notes) => notes.map(({ scope }) => scope);
    expect(scopesOf(index.search({ ...query, words }))).toEqual(["user:ana"]);
    expect(scopesOf(index.rank(keywordsOf(words), query))).toEqual(["user:ana"]);
    expect(index.search({ ...query, words, facets: [before] })).toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});
