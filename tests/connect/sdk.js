// Lists and calls the four tools with the official TypeScript SDK, and prints what it saw.
const [generation, url, key] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  generation === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const headers = { Authorization: `Bearer ${key}`, "X-User-Id": encodeURIComponent("иван") };
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
const options = generation === "1" ? {} : { versionNegotiation: { mode: "auto" } };
const client = new Client({ name: "tests", version: "1" }, options);
await client.connect(transport);

const call = (name, given) => client.callTool({ name, arguments: given });
const seen = {
  version: transport.protocolVersion,
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  saved: await call("save_memory", { key: "name", value: "Иван" }),
  retrieved: await call("retrieve_memory", { key: "name" }),
  listed: await call("list_memories", {}),
  deleted: await call("delete_memory", { key: "name" }),
  mistake: await call("save_memory", { key: "name" }),
};
await client.close();
console.log(JSON.stringify(seen));
