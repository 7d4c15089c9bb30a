import { type InternalRequest, REST } from "@discordjs/rest";

/** The library times rate limits by the wall clock, so setting that back by an hour would silence the bot for one. */
export class RestClient extends REST {
  #lastRequestMs = 0;

  override queueRequest(request: InternalRequest) {
    if (Date.now() < this.#lastRequestMs) {
      this.handlers.clear();
      this.globalReset = -1;
    }
    this.#lastRequestMs = Date.now();
    return super.queueRequest(request);
  }
}
