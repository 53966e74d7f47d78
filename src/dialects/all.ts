import { adk } from './adk.js';
import { anthropic } from './anthropic.js';
import { claudeCode } from './claude-code.js';
import { codex, geminiCli } from './coding-agents.js';
import type { Dialect } from './dialect.js';
import { genai } from './genai.js';
import { hooks } from './hooks.js';
import { langfuse } from './langfuse.js';
import { mastra } from './mastra.js';
import { mcp } from './mcp.js';
import { openInference } from './openinference.js';
import { openLlmetry } from './openllmetry.js';
import { pydantic } from './pydantic.js';
import { standard } from './standard.js';
import { strands } from './strands.js';
import { vercel } from './vercel.js';

/** Where two dialects speak of one record or key, the earlier wins, so the general ones come last. */
export const DIALECTS: readonly Dialect[] = [
  hooks,
  adk,
  claudeCode,
  codex,
  geminiCli,
  vercel,
  langfuse,
  openLlmetry,
  openInference,
  pydantic,
  strands,
  mastra,
  anthropic,
  mcp,
  genai,
  standard,
];
