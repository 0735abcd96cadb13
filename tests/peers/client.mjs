// Usage: node --experimental-eventsource client.mjs DATE stdio COMMAND [ARG...]
//        node --experimental-eventsource client.mjs DATE http|sse|ws URL
// Calls the test tools with the TypeScript SDK whose newest revision is DATE and prints a JSON report.
// Only the SSE client of 2024-11-05 needs the flag; the others ignore it.
const [date, transportName, target, ...args] = process.argv.slice(2);
const modern = date === "2026-07-28";
const info = { name: "typescript-peer", version: date };
const calls = { echo: { text: "hi" }, add: { a: 2, b: 3 }, media: {}, primes: { count: 4 }, confirm: {} };
const accept = () => ({ action: "accept", content: { ok: true } });

function load(path) {
  if (!modern) return import(`sdk-${date}/${path}.js`);
  return import(`@modelcontextprotocol/client${path === "client/stdio" ? "/stdio" : ""}`);
}

async function openTransport() {
  const [path, className] = {
    stdio: ["client/stdio", "StdioClientTransport"],
    http: ["client/streamableHttp", "StreamableHTTPClientTransport"],
    sse: ["client/sse", "SSEClientTransport"],
    ws: ["client/websocket", "WebSocketClientTransport"],
  }[transportName];
  const Transport = (await load(path))[className];
  if (!Transport) throw new Error(`The SDK of ${date} has no ${transportName} client`);
  return new Transport(transportName === "stdio" ? { command: target, args, env: process.env } : new URL(target));
}

async function connectVersion1(Client, transport) {
  const elicits = date >= "2025-06-18";
  const elicitation = date >= "2025-11-25" ? { form: {} } : {};
  const client = new Client(info, { capabilities: elicits ? { elicitation } : {} });
  if (elicits) client.setRequestHandler((await load("types")).ElicitRequestSchema, accept);

  // These clients do not expose the negotiated revision, so read it from the handshake.
  let protocolVersion;
  const request = client.request.bind(client);
  client.request = async (message, ...rest) => {
    const result = await request(message, ...rest);
    if (message.method === "initialize") protocolVersion = result.protocolVersion;
    return result;
  };
  await client.connect(transport);
  return { client, protocolVersion };
}

async function connectVersion2(Client, transport) {
  const client = new Client(info, {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: "auto" },
  });
  client.setRequestHandler("elicitation/create", accept);
  await client.connect(transport);
  return { client, protocolVersion: client.getNegotiatedProtocolVersion() };
}

const { Client } = await load("client/index");
const connect = modern ? connectVersion2 : connectVersion1;
const { client, protocolVersion } = await connect(Client, await openTransport());
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = {};
for (const [name, input] of Object.entries(calls)) {
  results[name] = await client.callTool({ name, arguments: input }).catch((error) => ({ thrown: error.message }));
}
await client.close();
const report = JSON.stringify({ protocolVersion, tools, results }, (_key, value) => value ?? undefined);
process.stdout.write(`${report}\n`, () => process.exit(0));
