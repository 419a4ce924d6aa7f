// Calls some tools through version 1 or 2 of the TypeScript SDK, and prints the list of tools and the results as JSON.
const { version, command, args, env, url, headers, calls } = JSON.parse(process.argv[2]);
const modules = {
  1: ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"],
  2: ["client", "client/stdio"],
}[version];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))));
const client = new sdk.Client({ name: "test", version: "1" });
await client.connect(
  url
    ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new sdk.StdioClientTransport({ command, args, env }),
);
const { tools } = await client.listTools();
const results = [];
for (const [name, given] of calls) {
  results.push(await client.callTool({ name, arguments: given }));
}
await client.close();
console.log(JSON.stringify({ tools, results }));
