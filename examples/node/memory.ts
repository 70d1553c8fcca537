// With FACTKEEP_URL and FACTKEEP_KEY set: npm install && npm run types && npm start
import createClient from "openapi-fetch";
import type { paths } from "./factkeep.js";

const memoryOf = (user: string) =>
  createClient<paths>({
    baseUrl: process.env.FACTKEEP_URL,
    headers: {
      Authorization: `Bearer ${process.env.FACTKEEP_KEY}`,
      "X-User-Id": encodeURIComponent(user),
    },
  });

const memory = memoryOf("иван");
const saved = await memory.POST("/v1/tools/save_memory", {
  body: { key: "address", value: { city: "Казань", floor: 3 } },
});
if (saved.error) throw new Error(`${saved.error.error.message} ${saved.error.error.hint}`);

const found = await memory.POST("/v1/tools/list_memories", { body: { query: "Казань" } });
console.log(JSON.stringify(found.data?.facts.map((fact) => fact.value)));

// For the system prompt of a model.
const context = await memory.POST("/v1/context", { body: { query: "Where do I live?" } });
console.log(context.data?.text);
