// Slack's Web API, with the limits that its documentation states. A string is a refusal.
const PAGE = 2;

export function faultIn({ text = "", blocks }) {
  const [richText, actions] = JSON.parse(blocks ?? "[]");
  if (!text.trim()) return "no_text";
  if (text.length > 4000) return "msg_too_long";
  const isTooLong = (button) => button.value.length > 2000 || button.text.text.length > 75;
  if (blocks?.length > 13_000) return "msg_blocks_too_long";
  const isEmpty = (one) => one.text === "" || one.elements?.length === 0 || one.elements?.some(isEmpty);
  if ((richText && isEmpty(richText)) || actions?.elements.length > 25 || actions?.elements.some(isTooLong)) {
    return "invalid_blocks";
  }
}

/** Slack may give fewer than were asked for, so the pages are tiny. */
function page(key, items, { cursor, limit }) {
  const from = Number(cursor ?? 0);
  const to = from + Math.min(PAGE, Number(limit));
  return { [key]: items.slice(from, to), response_metadata: { next_cursor: to < items.length ? String(to) : "" } };
}

const after =
  ({ oldest = 0 }) =>
  (message) =>
    Number(message.ts) > Number(oldest);

const methods = {
  "auth.test": (slack) => ({ user_id: slack.user.id, user: slack.user.name, bot_id: "B900", team_id: "T1" }),
  "apps.connections.open": (slack) => ({ url: slack.server.socketUrl }),
  "users.info": (_slack, { user }) => ({ user: { name: `name-of-${user}` } }),
  "users.conversations": (slack, args) =>
    page(
      "channels",
      [...slack.channels.keys()].map((id) => ({ id })),
      args,
    ),
  "conversations.open": (slack, { users }) =>
    slack.channels.has(`D${users}`) ? { channel: { id: `D${users}` } } : "user_not_found",
  "conversations.info": (slack) => ({ channel: { name: "general", is_member: slack.isMember } }),
  "conversations.history": (_slack, args, messages) => {
    const isHead = ({ ts }) => messages.some((other) => other.thread_ts === ts);
    const outside = messages.filter((message) => !message.thread_ts).filter(after(args));
    return page("messages", outside.map((one) => (isHead(one) ? { ...one, thread_ts: one.ts } : one)).reverse(), args);
  },
  "conversations.replies": (_slack, args, messages) => {
    const head = messages.find(({ ts }) => ts === args.ts);
    const replies = messages.filter((message) => message.thread_ts === args.ts).filter(after(args));
    return head ? page("messages", [head, ...replies], args) : "thread_not_found";
  },
  "chat.postMessage": (slack, args) => {
    const { channel, text, thread_ts, blocks = "[]" } = args;
    return faultIn(args) ?? { ts: slack.postAsBot(channel, { text, thread_ts, blocks: JSON.parse(blocks) }).ts };
  },
  "chat.update": (_slack, args, messages) => {
    const message = messages.find(({ ts }) => ts === args.ts);
    if (!message) return "message_not_found";
    const blocks = args.blocks ? JSON.parse(args.blocks) : message.blocks;
    return faultIn(args) ?? { ts: Object.assign(message, { text: args.text, blocks }).ts };
  },
  "chat.delete": (_slack, args, messages) => {
    const index = messages.findIndex(({ ts }) => ts === args.ts);
    return index === -1 ? "message_not_found" : { ts: messages.splice(index, 1)[0].ts };
  },
  "reactions.add": () => ({}),
  "files.info": (slack, { file }) =>
    slack.files.has(file) ? { file: { ...slack.files.get(file), content: undefined } } : "file_not_found",
  "files.getUploadURLExternal": (slack, { filename }) => {
    const { id } = slack.addFile(filename);
    return { file_id: id, upload_url: `${slack.server.url}/upload/${id}` };
  },
  "files.completeUploadExternal": (slack, { files, channel_id, thread_ts, blocks = "[]" }) => {
    const [{ id }] = JSON.parse(files);
    slack.postAsBot(channel_id, { blocks: JSON.parse(blocks), thread_ts, file: slack.files.get(id) });
    return { files: [{ id }] };
  },
};

export async function answerApi(slack, request) {
  const [, root, name] = new URL(request.url).pathname.split("/");
  const token = name === "apps.connections.open" ? slack.appToken : slack.token;
  const isAuthorized = request.headers.get("authorization") === `Bearer ${token}`;
  if (root === "files")
    return isAuthorized ? new Response(slack.files.get(name).content) : new Response("", { status: 403 });
  const args = request.body ? Object.fromEntries(await request.formData()) : {};
  if (root === "upload") {
    slack.files.get(name).content = Buffer.from(await args.body.arrayBuffer());
    return new Response("OK");
  }
  const failure = slack.failures[name]?.shift();
  if (failure?.error) return Response.json({ ok: false, error: failure.error });
  if (failure?.page) return new Response(failure.page);
  if (failure === "disconnect") return "drop";
  if (failure === "server-error") return new Response("Bad Gateway", { status: 502 });
  if (failure?.waitSeconds) return new Response("", { status: 429, headers: { "retry-after": failure.waitSeconds } });

  const messages = slack.channels.get(args.channel);
  const refusal = (!isAuthorized && "invalid_auth") || (args.channel && !messages && "channel_not_found");
  const result = refusal || methods[name](slack, args, messages);
  return Response.json(typeof result === "string" ? { ok: false, error: result } : { ok: true, ...result });
}
