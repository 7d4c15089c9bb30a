import { useState } from "react";
import { Button } from "./button.tsx";

const PAGE_SIZE = 50;

/** The start of a long list, and the button that shows more of it. */
export function usePaging<Item>(items: Item[]) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const more = items.length > limit && <Button onClick={() => setLimit(limit + PAGE_SIZE)}>Show more</Button>;
  return { shown: items.slice(0, limit), more };
}
