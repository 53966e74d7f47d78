/** Frameworks that give their own name where the conventions ask for the model's provider. */
const FRAMEWORKS = new Set([
  'gcp.vertex.agent',
  'strands-agents',
  'langchain',
  'langgraph',
  'crewai',
  'autogen',
  'litellm',
  'spring_ai',
  'microsoft.agent_framework',
  'llamaindex',
  'haystack',
  'agno',
]);

/** Spellings, such as the Vercel AI SDK's `anthropic.messages`, and the conventions' name for each. */
const SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [/^(openai|anthropic|cohere|groq|deepseek|mistral|perplexity)([._]|$)/, '$1'],
  [/^mistralai$/, 'mistral'],
  [/^(google\.vertex|vertex_?ai)/, 'gcp.vertex_ai'],
  [/^api\.(openai|anthropic|groq|deepseek)\.com$/, '$1'],
  [/^(google|googleai|google_genai|gemini)(\.|$)/, 'gcp.gemini'],
  [/^(aws$|(amazon-)?bedrock)/, 'aws.bedrock'],
  [/^(az\.ai\.openai|azure$|azure\.(chat|responses|completion|embedding))/, 'azure.ai.openai'],
  [/^xai(\.|$)/, 'x_ai'],
];

/** Model names that tell who serves them. */
const MODELS: readonly (readonly [RegExp, string])[] = [
  [/^((us|eu|apac|global)\.)?(anthropic|amazon|meta)\./, 'aws.bedrock'],
  [/^(anthropic\/)?claude/, 'anthropic'],
  [/^(models\/|gemini\/)?gemini/, 'gcp.gemini'],
  [/^(openai\/)?(gpt-(?!oss)|o\d|chatgpt|text-embedding-(3|ada))/, 'openai'],
];

function lookUp(table: typeof MODELS, text: string): string | undefined {
  const lower = text.toLowerCase();
  for (const [pattern, provider] of table) {
    const match = pattern.exec(lower);
    if (match) return match[0].replace(pattern, provider);
  }
  return undefined;
}

/** The conventions' name for a provider as it was sent, or undefined when only the model can tell. */
export function providerNamed(sent: string): string | undefined {
  return FRAMEWORKS.has(sent.toLowerCase()) ? undefined : (lookUp(SPELLINGS, sent) ?? sent);
}

export const providerOfModel = (model: string): string | undefined => lookUp(MODELS, model);
