// Usage: node server.mjs DATE stdio|http|sse [only]
// Serves the test tools with the TypeScript SDK whose newest revision is DATE.
// `only` makes the 2026-07-28 server refuse the handshake era.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

const [date, transportName, only] = process.argv.slice(2);
const info = { name: "typescript-peer", version: date };

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const text = (value) => ({ type: "text", text: value });
const integer = { type: "integer" };
const integers = { type: "array", items: integer };
const question = { message: "Go ahead?", requestedSchema: object({ ok: { type: "boolean" } }) };

function verdict({ action, content }) {
  const confirmed = action === "accept" && content?.ok === true;
  return { content: [text(confirmed ? "confirmed" : "not confirmed")] };
}

function primes(count) {
  const found = [];
  for (let n = 2; found.length < count; n++) {
    if (found.every((prime) => n % prime)) found.push(n);
  }
  return found;
}

function media() {
  const content = [text("media"), { type: "image", data: "aW1hZ2U=", mimeType: "image/png" }];
  if (date >= "2025-03-26") content.push({ type: "audio", data: "YXVkaW8=", mimeType: "audio/wav" });
  if (date >= "2025-06-18") content.push({ type: "resource_link", uri: "file:///notes.txt", name: "notes" });
  return { content };
}

/** The tools of this revision. `confirm` is the handler that asks the user. */
function tools(confirm) {
  // The SDK of 2025-03-26 already had structured output, ahead of the specification.
  const structuredSum = date >= "2025-03-26";
  const wrapPrimes = date === "2025-06-18" || date === "2025-11-25";
  const barePrimes = date === "2026-07-28";
  return {
    echo: {
      inputSchema: object({ text: { type: "string" } }),
      call: (args) => ({ content: [text(args.text)] }),
    },
    add: {
      inputSchema: object({ a: integer, b: integer }),
      ...(structuredSum && { outputSchema: object({ sum: integer }) }),
      call: ({ a, b }) => ({
        content: [text(JSON.stringify({ sum: a + b }))],
        ...(structuredSum && { structuredContent: { sum: a + b } }),
      }),
    },
    media: { inputSchema: object({}), call: media },
    primes: {
      inputSchema: object({ count: integer }),
      ...(wrapPrimes && { outputSchema: object({ result: integers }) }),
      ...(barePrimes && { outputSchema: integers }),
      call: ({ count }) => ({
        content: [text(JSON.stringify(primes(count)))],
        ...(wrapPrimes && { structuredContent: { result: primes(count) } }),
        ...(barePrimes && { structuredContent: primes(count) }),
      }),
    },
    ...(date >= "2025-06-18" && { confirm: { inputSchema: object({}), call: confirm } }),
  };
}

function listen(path, handle) {
  const http = createServer(async (request, response) => {
    try {
      await handle(request, response);
    } catch (error) {
      console.error(error);
      response.destroy();
    }
  });
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}${path}`));
}

/** Returns a function from a Streamable HTTP session id to its transport, if there is one. */
function httpSessions(Transport, build) {
  const open = new Map();
  return async (id) => {
    if (id) return open.get(id);
    const transport = new Transport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void open.set(newId, transport),
    });
    transport.onclose = () => open.delete(transport.sessionId);
    await build().connect(transport);
    return transport;
  };
}

async function version1() {
  const load = (path) => import(`sdk-${date}/${path}.js`);
  const { Server } = await load("server/index");
  const { CallToolRequestSchema, ErrorCode, ListToolsRequestSchema, McpError } = await load("types");

  function build() {
    const server = new Server(info, { capabilities: { tools: {} } });
    const table = tools(async (_args, { requestId }) =>
      verdict(await server.elicitInput(question, { relatedRequestId: requestId })),
    );
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: Object.entries(table).map(([name, { call, ...schemas }]) => ({ name, ...schemas })),
    }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => {
      const tool = table[params.name];
      if (!tool) throw new McpError(ErrorCode.InvalidParams, `Unknown tool: ${params.name}`);
      return tool.call(params.arguments ?? {}, extra);
    });
    return server;
  }

  return {
    async stdio() {
      const { StdioServerTransport } = await load("server/stdio");
      await build().connect(new StdioServerTransport());
    },
    async http() {
      const { StreamableHTTPServerTransport } = await load("server/streamableHttp");
      const find = httpSessions(StreamableHTTPServerTransport, build);
      listen("/mcp", async (request, response) => {
        const transport = await find(request.headers["mcp-session-id"]);
        if (!transport) return response.writeHead(404).end();
        await transport.handleRequest(request, response);
      });
    },
    async sse() {
      const { SSEServerTransport } = await load("server/sse");
      const open = new Map();
      listen("/sse", async (request, response) => {
        const url = new URL(request.url, "http://127.0.0.1");
        if (request.method === "GET" && url.pathname === "/sse") {
          const transport = new SSEServerTransport("/messages", response);
          open.set(transport.sessionId, transport);
          response.on("close", () => open.delete(transport.sessionId));
          return build().connect(transport);
        }
        const transport = open.get(url.searchParams.get("sessionId"));
        if (!transport) return response.writeHead(404).end();
        await transport.handlePostMessage(request, response);
      });
    },
  };
}

async function version2() {
  const sdk = await import("@modelcontextprotocol/server");

  // For a client of the handshake era, the SDK turns this into `elicitation/create`.
  function confirm(_args, context) {
    const answer = sdk.inputResponse(context.mcpReq.inputResponses, "confirm");
    if (answer.kind !== "missing") return verdict(answer);
    return sdk.inputRequired({ inputRequests: { confirm: sdk.inputRequired.elicit(question) } });
  }

  function build() {
    const server = new sdk.McpServer(info);
    for (const [name, { call, ...schemas }] of Object.entries(tools(confirm))) {
      const config = Object.entries(schemas).map(([key, schema]) => [key, sdk.fromJsonSchema(schema)]);
      server.registerTool(name, Object.fromEntries(config), call);
    }
    return server;
  }

  return {
    async stdio() {
      const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
      serveStdio(build, { legacy: only === "only" ? "reject" : "serve" });
    },
    async http() {
      const { toNodeHandler } = await import("@modelcontextprotocol/node");
      const modern = sdk.createMcpHandler(build, { legacy: "reject" });
      // The SDK's own fallback is stateless, so it could not elicit.
      const find = httpSessions(sdk.WebStandardStreamableHTTPServerTransport, build);
      async function fetch(request) {
        if (only === "only" || !(await sdk.isLegacyRequest(request))) return modern.fetch(request);
        const transport = await find(request.headers.get("mcp-session-id"));
        return transport?.handleRequest(request) ?? new Response(null, { status: 404 });
      }
      listen("/mcp", toNodeHandler({ fetch }));
    },
  };
}

const transports = await (date === "2026-07-28" ? version2() : version1());
if (!transports[transportName]) throw new Error(`The SDK of ${date} has no ${transportName} server`);
await transports[transportName]();
