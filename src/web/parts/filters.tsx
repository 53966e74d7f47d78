// Controls whose value lives in the address, so that every view can be bookmarked and sent on.
import { MAX_NAMES, type Names, UNKNOWN } from '../../actions/action.js';
import { labelOfScope } from '../../conventions.js';
import { changed, currentQuery, go, type Query } from '../address.js';
import { useStatus } from '../data/status.js';
import { capitalised } from '../format.js';
import { Icon } from './icon.js';

type Option = readonly [value: string, label: string];

interface ChoiceProps {
  readonly name: string;
  readonly label: string;
  /** The empty value is the one that holds without the parameter. */
  readonly options: readonly Option[];
}

interface SelectProps extends Pick<ChoiceProps, 'label' | 'options'> {
  readonly value: string;
  readonly onChoose: (value: string) => void;
}

export function Select({ label, options, value, onChoose }: SelectProps) {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <select
      aria-label={label}
      class={value ? 'chosen' : undefined}
      value={value}
      onChange={(event) => onChoose(event.currentTarget.value)}
    >
      {all.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export const Choice = ({ name, ...shown }: ChoiceProps) => (
  <Select {...shown} value={currentQuery()[name] ?? ''} onChoose={(value) => go(changed({ [name]: value }))} />
);

/** A choice among the names that have been seen. `name` is the filter's, such as `agent` or `label.tenant`. */
export function NameChoice({ name, names = [] }: { name: string; names: readonly string[] | undefined }) {
  const noun = labelOfScope(name) ?? name;
  const options = [...new Set(names)].sort().map((one): Option => [one, one]);
  if (options.length < MAX_NAMES) {
    return <Choice name={name} label={capitalised(noun)} options={[['', `Any ${noun}`], ...options]} />;
  }
  // There are more than the collector lists, so any can be typed.
  return (
    <span class="search">
      <AddressInput name={name} label={capitalised(noun)} list={`names-${name}`} />
      <datalist id={`names-${name}`}>
        {options.map(([value]) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </span>
  );
}

/** A choice for each label that has a value, or that the address names. */
export function LabelChoices({ names }: { names: Names }) {
  const labels = new Set([...useStatus().labels.map((label) => `label.${label}`), ...Object.keys(currentQuery())]);
  return (
    <>
      {[...labels]
        .filter((name) => labelOfScope(name) && (names[name]?.length || currentQuery()[name]))
        .map((name) => (
          <NameChoice key={name} name={name} names={[...(names[name] ?? []), UNKNOWN]} />
        ))}
    </>
  );
}

/** A choice among a few, all in sight. `also` is what else a choice sets in the address. */
export function Segments({ name, label, options, also = {} }: ChoiceProps & { also?: Query }) {
  const query = currentQuery();
  const chosen = Object.entries(also).some(([other, value]) => query[other] !== value)
    ? undefined
    : (query[name] ?? '');
  return (
    <nav class="segments" aria-label={label}>
      {options.map(([value, text]) => (
        <a key={value} href={changed({ ...also, [name]: value })} aria-current={value === chosen || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** A filter that only a link can set. `words` stand for its value. */
export function SetFilter({ name, label, words }: { name: string; label: string; words?: string }) {
  const value = currentQuery()[name];
  if (!value) return null;
  return (
    <a class="button chosen" href={changed({ [name]: undefined })} title="Remove this filter">
      <span class="name">
        {label}: {words ?? value}
      </span>
      <Icon name="close" />
    </a>
  );
}

export const AddressInput = ({ name, label, list }: { name: string; label: string; list?: string }) => (
  <input
    type="search"
    list={list}
    aria-label={label}
    placeholder={label}
    spellcheck={false}
    value={currentQuery()[name] ?? ''}
    onInput={(event) => go(changed({ [name]: event.currentTarget.value.trimStart() }), { replace: true })}
  />
);

export const Search = ({ label }: { label: string }) => (
  <span class="search wide">
    <Icon name="search" />
    <AddressInput name="search" label={label} />
  </span>
);

/** `isByTime` is false for a list in any order but the newest first. */
export function Pager({ next, isByTime = true }: { next: string | null; isByTime?: boolean }) {
  const { cursor } = currentQuery();
  if (!cursor && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {cursor && (
        <a class="button" href={changed({})}>
          {isByTime ? 'Back to the newest' : 'Back to the first'}
        </a>
      )}
      {next !== null && (
        <a class="button" href={changed({ cursor: next })} onClick={() => scrollTo(0, 0)}>
          {isByTime ? 'Older' : 'Next'}
          <Icon name="chevron" />
        </a>
      )}
    </nav>
  );
}
