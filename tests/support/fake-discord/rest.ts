// Discord's REST API, with the limits that its documentation states.
export const refuse = (status, code, message) => Response.json({ code, message }, { status });
const invalid = (why) => refuse(400, 50035, `Invalid Form Body: ${why}`);
const done = () => new Response(null, { status: 204 });

function faultIn({ content = "", components = [], nonce = "" }, file?) {
  const buttons = components.flatMap((row) => row.components);
  if (!content.trim() && !file) return refuse(400, 50006, "Cannot send an empty message");
  if (content.length > 2000) return invalid("content");
  if (nonce.length > 25) return invalid("nonce");
  if (components.length > 5 || components.some((row) => row.components.length > 5)) return invalid("rows");
  if (buttons.some((button) => button.custom_id.length > 100 || button.label.length > 80)) return invalid("button");
  if (file?.content.length > 10 * 1024 * 1024) return refuse(413, 40005, "Request entity too large");
}

/** Without `allowed_mentions`, whoever the text names is notified. */
const notifies = (body) => body.allowed_mentions?.parse?.length !== 0;

async function readBody(request) {
  if (!request.headers.get("content-type")?.startsWith("multipart"))
    return { body: await request.json().catch(() => ({})) };
  const form = await request.formData();
  const upload = form.get("files[0]");
  const file = { name: upload.name, content: Buffer.from(await upload.arrayBuffer()) };
  return { body: JSON.parse(form.get("payload_json")), file };
}

function createMessage(discord, channel, body, file) {
  const failure = discord.sendFailures.shift();
  if (failure === "disconnect") return "drop";
  if (failure === "server-error") return refuse(502, 0, "Bad Gateway");
  if (failure === "throttle")
    return Response.json({ retry_after: 8 }, { status: 429, headers: { "retry-after": "8" } });
  const fault = faultIn(body, file);
  if (fault) return fault;
  if (body.message_reference && discord.hidesHistory) return refuse(400, 160002, "Cannot reply without history");
  const earlier = body.enforce_nonce && channel.messages.find(({ nonce }) => nonce === body.nonce);
  return Response.json(earlier || discord.post(channel, discord.user, { ...body, file, notifies: notifies(body) }));
}

function answerInChannel(discord, { method, url }, channel, [kind, messageId, reactions], body, file) {
  if (!channel) return refuse(404, 10003, "Unknown Channel");
  if (!kind) return Response.json({ ...channel, messages: undefined });
  if (kind === "typing" || reactions) return done();
  if (!messageId && method === "POST") return createMessage(discord, channel, body, file);
  if (!messageId) {
    const query = new URL(url).searchParams;
    const later = channel.messages.filter(({ id }) => BigInt(id) > BigInt(query.get("after")));
    return Response.json(later.slice(0, Math.min(100, Number(query.get("limit")))).reverse());
  }
  const message = channel.messages.find(({ id }) => id === messageId);
  if (!message) return refuse(404, 10008, "Unknown Message");
  if (method === "GET") return Response.json(message);
  if (method === "PATCH")
    return faultIn(body) ?? Response.json(Object.assign(message, body, { notifies: notifies(body) }));
  channel.messages.splice(channel.messages.indexOf(message), 1);
  return done();
}

function setCommands(discord, commands) {
  const isValid = ({ name, description }) =>
    /^[a-z0-9_-]{1,32}$/.test(name) && description && description.length <= 100;
  const isUnique = new Set(commands.map(({ name }) => name)).size === commands.length;
  if (commands.length > 100 || !isUnique || !commands.every(isValid)) return invalid("commands");
  discord.commands = commands;
  return Response.json(commands);
}

function answerInteraction(interaction, body) {
  if (!interaction || Date.now() - interaction.atMs > 3000) return refuse(404, 10062, "Unknown interaction");
  const fault = body.type === 4 && faultIn(body.data);
  if (fault) return fault;
  interaction.answer = body;
  return done();
}

export async function answerRest(discord, request) {
  const [root, id, ...rest] = new URL(request.url).pathname.replace(/^\/(api\/v10\/)?/, "").split("/");
  const { body, file } = await readBody(request);
  if (root === "cdn") return new Response(discord.uploads.get(id));
  if (root === "interactions") return answerInteraction(discord.interactions.get(id), body);
  if (request.headers.get("authorization") !== `Bot ${discord.token}`) return refuse(401, 0, "401: Unauthorized");
  if (root === "channels") return answerInChannel(discord, request, discord.channels.get(id), rest, body, file);
  if (root === "applications") return setCommands(discord, body);
  if (root === "users" && request.method === "GET" && id === "@me") return Response.json(discord.user);
  if (root === "users") {
    const channel = discord.privateChannels.get(body.recipient_id);
    return channel ? Response.json({ id: channel.id, type: 1 }) : refuse(400, 50033, "Invalid Recipient(s)");
  }
  const limit = { total: 1000, remaining: discord.identifiesLeft, reset_after: 60_000, max_concurrency: 1 };
  return Response.json({ url: discord.server.socketUrl, shards: 1, session_start_limit: limit });
}
