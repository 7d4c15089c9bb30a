import type { WebexSettings } from "../../config/schema/webex.ts";
import { Failure, ignoring } from "../failure.ts";
import { RestApi, unreadable } from "../rest.ts";

const BAD_TOKEN = new Failure("Webex rejected the bot's token", {
  remedy: "make a new one at developer.webex.com/my-apps and put it in `channels.webex.token`",
  verdict: "fatal",
});
const MAX_PAGES = 50;

export interface Person {
  id: string;
  displayName: string;
  emails?: string[];
  type?: string;
}

export interface Message {
  id: string;
  roomId: string;
  roomType: "direct" | "group";
  personId: string;
  created: string;
  parentId?: string;
  text?: string;
  html?: string;
  files?: string[];
  isVoiceClip?: boolean;
  mentionedPeople?: string[];
  attachments?: unknown[];
}

export const explain = () => unreadable("Webex");

/** For a `catch`: what was deleted, or is not the bot's to see, is simply absent. */
export const absent = ignoring(403, 404, 410);

export const pathOf = (collection: string, id: string) => `${collection}/${encodeURIComponent(id)}`;

export class WebexApi extends RestApi {
  constructor({ apiUrl, token }: WebexSettings) {
    const url = apiUrl.replace(/\/+$/, "");
    super({ platform: "Webex", url, token, failures: { 401: BAD_TOKEN }, retryAfterSeconds: 5 });
  }

  get<Reply>(collection: string, id: string): Promise<Reply> {
    return this.json("GET", pathOf(collection, id));
  }

  /** Reads page after page, up to the first item that is no longer wanted. */
  async list<Item>(collection: string, query: Record<string, string>, isWanted = (_: Item) => true): Promise<Item[]> {
    const found: Item[] = [];
    let search: string | undefined = String(new URLSearchParams({ ...query, max: "100" }));
    for (let page = 0; search && page < MAX_PAGES; page++) {
      const response: Response = await this.request("GET", `${collection}?${search}`);
      for (const item of ((await response.json()) as { items: Item[] }).items) {
        if (!isWanted(item)) return found;
        found.push(item);
      }
      search = /<[^>?]*\?([^>]*)>;\s*rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
    }
    return found;
  }
}
