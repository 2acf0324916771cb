// A tool loop in Node 18 or later, with no packages.
//
// bakeoff run --agent 'cmd:node examples/programs/node_agent.mjs' --agent react

import { readFileSync } from "node:fs";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, BAKEOFF_HISTORY } = process.env;

const operations = { multiply: ({ a, b }) => a * b, add: ({ a, b }) => Number(a) + Number(b) };
const parameters = {
  type: "object",
  properties: { a: { type: "number" }, b: { type: "number" } },
  required: ["a", "b"],
};
const tools = [
  { name: "multiply", description: "Multiplies two numbers.", parameters },
  { name: "add", description: "Adds two numbers. To subtract, make one negative.", parameters },
].map((tool) => ({ type: "function", function: tool }));

const messages = [
  { role: "system", content: "Use your tools for arithmetic." },
  ...(BAKEOFF_HISTORY ? JSON.parse(readFileSync(BAKEOFF_HISTORY, "utf8")) : []),
  { role: "user", content: readFileSync(0, "utf8") },
];

function run({ name, arguments: text }) {
  try {
    return String(operations[name](JSON.parse(text)));
  } catch {
    return "Error: call multiply or add, with the numbers a and b.";
  }
}

for (;;) {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${OPENAI_API_KEY}` },
    body: JSON.stringify({ model: "gpt-4.1-mini", messages, tools }),
  });
  if (!response.ok) throw new Error(await response.text());
  const { message } = (await response.json()).choices[0];
  if (!message.tool_calls) {
    console.log(message.content);
    break;
  }
  messages.push(message);
  for (const call of message.tool_calls) {
    messages.push({ role: "tool", tool_call_id: call.id, content: run(call.function) });
  }
}
