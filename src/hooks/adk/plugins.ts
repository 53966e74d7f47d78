// The plugin's place among a Runner's other plugins and an agent's own callbacks.
import { isLabel } from '../../conventions.js';
import type { HookOptions } from '../callbacks.js';
import type { InvocationContext } from './types.js';

interface Named {
  readonly name: string;
}

export interface Plugin extends Named {
  readonly options: HookOptions;
}

interface PluginManager {
  plugins?: Set<Named>;
}

export const PLUGIN_NAME = 'agentcol';

const pluginsOf = ({ pluginManager }: InvocationContext): Named[] => [
  ...((pluginManager as PluginManager).plugins ?? []),
];

export const pluginOf = (context: InvocationContext): Plugin | undefined =>
  pluginsOf(context).find((plugin): plugin is Plugin => plugin.name === PLUGIN_NAME && 'options' in plugin);

/** The first plugin to return a value hides that callback from the rest, so an observer has to come first. */
export function putFirst(plugin: Named, context: InvocationContext): void {
  const plugins = pluginsOf(context);
  const manager: PluginManager = context.pluginManager;
  if (plugins[0] !== plugin && manager.plugins instanceof Set) manager.plugins = new Set([plugin, ...plugins]);
}

/** ADK does not say who overrode a step. When only one plugin or named callback can have, that is the policy. */
export function guessPolicy(context: InvocationContext, step: 'Run' | 'Agent' | 'Model' | 'Tool'): string {
  const method = `before${step}Callback`;
  const implementsIt = (plugin: Named): boolean =>
    plugin.name !== PLUGIN_NAME && [plugin, Object.getPrototypeOf(plugin)].some((own) => Object.hasOwn(own, method));
  const callbacks = [(context.agent as Record<string, unknown> | undefined)?.[method] ?? []].flat() as Named[];
  const [only, other] = [...pluginsOf(context).filter(implementsIt), ...callbacks].filter(
    ({ name }) => name !== PLUGIN_NAME,
  );
  const isNamed = only !== undefined && other === undefined && only.name !== method && isLabel(only.name);
  return isNamed ? only.name : `before_${step.toLowerCase()}_callback`;
}
