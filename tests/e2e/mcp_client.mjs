// Calls tools through the protocol's official client: mcp_client.mjs MODULES MODE CALLS COMMAND...
// CALLS is JSON, [[name, arguments], ...]. The argument `cancel` stops a call at its first progress.
import { createRequire } from "node:module";
import process from "node:process";

const [modules, mode, calls, command, ...args] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const answers = [];
for (const [name, { cancel, ...given }] of JSON.parse(calls)) {
  const progress = [];
  const stop = new globalThis.AbortController();
  const onprogress = ({ message }) => {
    progress.push(message);
    if (cancel) stop.abort();
  };
  const options = { onprogress, signal: stop.signal, timeout: 170_000 };
  const answer = await client
    .callTool({ name, arguments: given }, options)
    .catch((error) => ({ thrown: String(error) }));
  answers.push({ ...answer, progress });
}
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const version = client.getNegotiatedProtocolVersion();
await client.close();
process.stdout.write(JSON.stringify({ version, tools, answers }));
