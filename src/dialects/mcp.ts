import type { Dialect } from './dialect.js';
import { targetOf } from './genai.js';
import { KEY, keysNamed } from './keys.js';

const TOOL_CALL = 'tools/call';

const OWN = keysNamed({ method: 'mcp.method.name' });

/** The Model Context Protocol's conventions. A resource's URI is content, also where it is in the span's name. */
export const mcp: Dialect = {
  name: 'MCP',
  markers: ['mcp.method.name', 'mcp.resource.uri'],
  operations: [TOOL_CALL, 'prompts/get'],
  words: [
    'mcp.method.name',
    'mcp.session.id',
    'mcp.protocol.version',
    'jsonrpc.request.id',
    'jsonrpc.protocol.version',
  ],
  content: { input: ['mcp.resource.uri'] },
  read(record) {
    const method = record.text(OWN.method);
    if (method === undefined) return undefined;
    if (method !== TOOL_CALL) return 'step';
    record.add(KEY.tool, targetOf(record.name, TOOL_CALL));
    return 'tool_call';
  },
};
