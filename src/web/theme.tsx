// The page follows the system's theme until the reader picks one.
import { Icon } from './parts/icon.js';

const KEY = 'agentcol.theme';
const { dataset } = document.documentElement;

/** A browser may refuse storage, and the choice then lasts until the page closes. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function restoreTheme(): void {
  dataset.theme = storage()?.getItem(KEY) ?? '';
}

function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
  dataset.theme = next === system ? '' : next;
  storage()?.setItem(KEY, dataset.theme);
}

export const ThemeButton = () => (
  <button
    type="button"
    class="quiet"
    aria-label="Switch between light and dark"
    title="Light or dark"
    onClick={switchTheme}
  >
    <Icon name="theme" />
  </button>
);
