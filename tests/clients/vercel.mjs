// A streamed tool loop in the Vercel AI SDK. Prints the calls that ran, and the answer.

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [url, api] = process.argv.slice(2);
const options = { baseURL: `${url}/v1`, apiKey: "sk-test-key" };
const model = api === "messages" ? createAnthropic(options)("m") : createOpenAI(options)[api]("m");
const ran = [];
const result = streamText({
  model,
  prompt: "What is the weather in Oslo and Lima?",
  maxOutputTokens: 1000,
  stopWhen: stepCountIs(5),
  tools: {
    get_weather: tool({
      inputSchema: z.object({ city: z.string(), days: z.number().int() }),
      execute: async (input) => ran.push(input) && "done",
    }),
  },
});
const answer = await result.text;
process.stdout.write(`\n${JSON.stringify({ ran, answer })}`);
