import { condaProgram } from './conda.js';

export const helmProgram = (): Promise<string> => condaProgram('helm', '4.2.0', 'kubernetes-helm');
