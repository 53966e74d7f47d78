// Controls whose value lives in the address, so that every view can be bookmarked and sent on.
import { changed, currentQuery, go } from '../address.js';
import { capitalised } from '../format.js';
import { Icon } from './icon.js';

type Option = readonly [value: string, label: string];

interface ChoiceProps {
  readonly name: string;
  readonly label: string;
  /** The empty value is the one that holds without the parameter. */
  readonly options: readonly Option[];
}

export function Choice({ name, label, options }: ChoiceProps) {
  const value = currentQuery()[name] ?? '';
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <select
      aria-label={label}
      class={value ? 'chosen' : undefined}
      value={value}
      onChange={(event) => go(changed({ [name]: event.currentTarget.value }))}
    >
      {all.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A choice among the services, agents, tools or models that have been seen. */
export function NameChoice({ name, names }: { name: string; names: readonly string[] }) {
  const options = [...new Set(names)].sort().map((one): Option => [one, one]);
  return <Choice name={name} label={capitalised(name)} options={[['', `Any ${name}`], ...options]} />;
}

/** A choice among a few, all in sight. */
export function Segments({ name, label, options }: ChoiceProps) {
  const chosen = currentQuery()[name] ?? '';
  return (
    <nav class="segments" aria-label={label}>
      {options.map(([value, text]) => (
        <a key={value} href={changed({ [name]: value })} aria-current={value === chosen || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** A filter that only a link can set. */
export function SetFilter({ name, label }: { name: string; label: string }) {
  const value = currentQuery()[name];
  if (!value) return null;
  return (
    <a class="button chosen" href={changed({ [name]: undefined })} title="Remove this filter">
      <span class="cut">
        {label}: {value}
      </span>
      <Icon name="close" />
    </a>
  );
}

export function Search({ label }: { label: string }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={currentQuery().search ?? ''}
        onInput={(event) => go(changed({ search: event.currentTarget.value.trimStart() }), { replace: true })}
      />
    </label>
  );
}

export function Pager({ next }: { next: string | null }) {
  const { cursor } = currentQuery();
  if (!cursor && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {cursor && (
        <a class="button" href={changed({})}>
          Back to the newest
        </a>
      )}
      {next !== null && (
        <a class="button" href={changed({ cursor: next })} onClick={() => scrollTo(0, 0)}>
          Older
          <Icon name="chevron" />
        </a>
      )}
    </nav>
  );
}
