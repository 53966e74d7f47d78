// The parts of ADK's objects that the plugin reads. They are declared here so that the hooks, and their types, load
// without ADK installed.

export interface FunctionCall {
  readonly id?: string;
  readonly name?: string;
  readonly args?: Record<string, unknown>;
}

export interface FunctionResponse {
  readonly id?: string;
  readonly name?: string;
  readonly response?: Record<string, unknown>;
}

export interface Part {
  text?: string;
  thought?: boolean;
  functionCall?: FunctionCall;
  functionResponse?: FunctionResponse;
  inlineData?: { readonly mimeType?: string };
  fileData?: { readonly mimeType?: string; readonly fileUri?: string };
}

export interface Content {
  role?: string;
  parts?: Part[];
}

export interface EventActions {
  readonly stateDelta?: Record<string, unknown>;
  readonly artifactDelta?: Record<string, number>;
  readonly requestedAuthConfigs?: Record<string, unknown>;
  readonly requestedToolConfirmations?: Record<string, unknown>;
  readonly transferToAgent?: string;
  readonly skipSummarization?: boolean;
  escalate?: boolean;
}

export interface LlmResponse {
  readonly content?: Content;
  readonly partial?: boolean;
  readonly errorCode?: string;
  readonly errorMessage?: string;
  readonly modelVersion?: string;
  readonly usageMetadata?: object;
}

export interface Event extends LlmResponse {
  readonly invocationId: string;
  readonly author?: string;
  readonly branch?: string;
  readonly actions: EventActions;
  readonly longRunningToolIds?: readonly string[];
  readonly turnComplete?: boolean;
  readonly outputTranscription?: object;
}

export interface LlmRequest {
  readonly model?: string;
  readonly config?: { readonly systemInstruction?: unknown };
}

/** What the application sends to a live model. */
export interface LiveRequest {
  readonly blob?: unknown;
  readonly close?: boolean;
}

export interface LiveRequestQueue {
  get(signal?: AbortSignal): Promise<LiveRequest>;
  send(request: LiveRequest): void;
}

export interface InvocationContext {
  readonly invocationId: string;
  readonly branch?: string;
  readonly agent?: { readonly name: string };
  readonly session: {
    readonly id: string;
    readonly appName: string;
    readonly userId: string;
    readonly state: Record<string, unknown>;
    readonly events: readonly Event[];
  };
  readonly runConfig?: object;
  readonly pluginManager: object;
  readonly abortSignal?: AbortSignal;
  readonly endInvocation: boolean;
}

export interface CallbackContext {
  readonly invocationContext: InvocationContext;
  readonly actions: EventActions;
  readonly functionCallId?: string;
  readonly toolConfirmation?: { readonly confirmed: boolean };
}

export interface Tool {
  readonly name: string;
  readonly isLongRunning: boolean;
}

export interface ToolParams {
  readonly tool: Tool;
  readonly toolArgs: Record<string, unknown>;
  readonly toolContext: CallbackContext;
}

/** Whatever a before-callback returned. ADK decides whether it fits. */
export type Override = Record<never, never> | undefined;
