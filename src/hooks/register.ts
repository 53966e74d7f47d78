// `node --import agentcol/register app.js`
import { startTelemetry } from './sdk/telemetry.js';

startTelemetry();
