import { temporaryDirectory } from '../support/collector.js';
import { directoryOfFormat1, upgradeSuite } from './upgrade.js';

upgradeSuite(
  () => ({ directory: directoryOfFormat1() }),
  () => ({ directory: temporaryDirectory() }),
);
