import { z } from "zod";

const tokens = (period: string) => z.int().positive().optional().describe(`Tokens a ${period}, in and out.`);
const dollars = (period: string) => z.number().positive().optional().describe(`US dollars a ${period}.`);

export const budgetSchema = z.strictObject({
  dailyTokens: tokens("day"),
  monthlyTokens: tokens("month"),
  dailyUsd: dollars("day"),
  monthlyUsd: dollars("month"),
});

const priceSchema = z.strictObject({
  input: z.number().min(0).describe("US dollars for a million tokens read."),
  output: z.number().min(0).describe("US dollars for a million tokens written."),
  cached: z.number().min(0).optional().describe("The same for cached input. Default: a tenth of `input`."),
});

export const usageSchema = z.strictObject({
  unattended: budgetSchema
    .default({ dailyUsd: 10 })
    .describe("Caps on all jobs, heartbeats and webhooks together. Default: 10 dollars a day; `{}` for none."),
  prices: z
    .record(z.string(), priceSchema)
    .default({})
    .describe("For estimates where a runtime reports no cost, by the start of a model's name, or `default`."),
});
