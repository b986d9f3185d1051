// An object output in the Vercel AI SDK. Prints the object.

import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output } from "ai";
import { z } from "zod";

const [url] = process.argv.slice(2);
const { output } = await generateText({
  model: createOpenAI({ baseURL: `${url}/v1`, apiKey: "sk-test-key" }).chat("m"),
  prompt: "File a ticket for the leak.",
  maxRetries: 0,
  output: Output.object({ schema: z.object({ title: z.string(), priority: z.enum(["low", "high"]) }) }),
});
process.stdout.write(`\n${JSON.stringify(output)}`);
