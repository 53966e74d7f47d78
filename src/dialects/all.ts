import { adk } from './adk.js';
import { anthropic } from './anthropic.js';
import { braintrust } from './braintrust.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { crewai } from './crewai.js';
import { agentOps, laminar } from './decorators.js';
import type { Dialect } from './dialect.js';
import { geminiCli } from './gemini-cli.js';
import { genai } from './genai.js';
import { genkit } from './genkit.js';
import { haystack } from './haystack.js';
import { hooks } from './hooks.js';
import { langchain4j } from './langchain4j.js';
import { langfuse } from './langfuse.js';
import { langsmith } from './langsmith.js';
import { litellm } from './litellm.js';
import { livekit } from './livekit.js';
import { llamaIndex } from './llamaindex.js';
import { mastra } from './mastra.js';
import { mcp } from './mcp.js';
import { mlflow } from './mlflow.js';
import { openInference } from './openinference.js';
import { openLlmetry } from './openllmetry.js';
import { pydantic } from './pydantic.js';
import { semanticKernel } from './semantic-kernel.js';
import { spring } from './spring.js';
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
  crewai,
  llamaIndex,
  genkit,
  haystack,
  livekit,
  spring,
  semanticKernel,
  langsmith,
  litellm,
  mlflow,
  vercel,
  langfuse,
  openLlmetry,
  openInference,
  pydantic,
  strands,
  mastra,
  anthropic,
  mcp,
  braintrust,
  laminar,
  agentOps,
  langchain4j,
  genai,
  standard,
];
