import { triageSuite } from './triage.js';

triageSuite(async () => ({}));
