import { createContext, type VNode } from 'preact';
import { useContext, useId } from 'preact/hooks';
import { newSecret } from '../../domain/ids.js';
import type { FieldError, Refusal } from '../../domain/refusal.js';
import { useVisit, withQuery, type Fields } from '../http/visit.js';
import type { Parent } from './parts.js';

/** What was typed into the enclosing form and what is wrong with it, if that form has just been posted. */
const Posted = createContext<{ values: Fields; errors: FieldError[] } | undefined>(undefined);

interface FormProps extends Parent {
  intent: string;
  /** What it acts on, where a page has this form more than once. */
  subject?: string;
  action?: string;
  class?: string;
}

/** Posts back to its page. */
export function Form({ intent, subject, action, class: style = 'stack', children }: FormProps): VNode {
  const { request, query, body, staff } = useVisit();
  const refusal = useRefusalOf({ intent, subject });
  const hidden = { intent, subjectId: subject, nonce: newSecret(), formToken: staff?.formToken };
  return (
    <form
      method="post"
      action={action ?? withQuery(request.path, { ...query, done: undefined })}
      class={style}
    >
      {Object.entries(hidden).map(
        ([name, value]) => value && <input type="hidden" name={name} value={value} />,
      )}
      <Posted.Provider value={refusal ? { values: body, errors: fieldErrors(refusal) } : undefined}>
        {children}
      </Posted.Provider>
    </form>
  );
}

/** The visit's refusal, if it is this form that was posted. */
function useRefusalOf({ intent, subject }: FormProps): Refusal | undefined {
  const { body, refusal } = useVisit();
  return body.intent === intent && body.subjectId === subject ? refusal : undefined;
}

export function fieldErrors(refusal: Refusal): FieldError[] {
  return (refusal.details.errors as FieldError[] | undefined) ?? [];
}

/** Turns the API's wording of a bad field into a sentence about its label. */
export function sentenceAbout(label: string, { message }: FieldError): string {
  const plain = message.replace('startsAt', 'the arrival').replace(/: add [+-].*/, ': choose another hour');
  return /^[A-Z]/.test(plain) ? `${plain}.` : `${label} ${plain}.`;
}

interface FieldProps {
  name: string;
  label: string;
  value?: string | undefined;
  hint?: string;
  optional?: boolean;
}

interface Control {
  id: string;
  name: string;
  required: boolean;
  'aria-invalid': boolean | undefined;
  'aria-describedby': string | undefined;
}

function Field({
  name,
  label,
  value,
  hint,
  optional = false,
  control,
}: FieldProps & { control: (attributes: Control, value: string | undefined) => VNode }): VNode {
  const [id, posted] = [useId(), useContext(Posted)];
  const error = posted?.errors.find(({ field }) => field === name || field.startsWith(`${name}.`));
  const note = error ? sentenceAbout(label, error) : hint;
  const described = { 'aria-invalid': error && true, 'aria-describedby': note && `${id}-note` };
  return (
    <div class="field">
      <label for={id}>
        {label} {optional && <span class="muted">(optional)</span>}
      </label>
      {control({ id, name, required: !optional, ...described }, posted ? posted.values[name] : value)}
      {note && (
        <p id={`${id}-note`} class={error ? 'field-error' : 'muted small'}>
          {note}
        </p>
      )}
    </div>
  );
}

const INPUT_KINDS = {
  text: { type: 'text', autocomplete: 'off' },
  plate: {
    type: 'text',
    class: 'plate-input',
    autocomplete: 'off',
    autocapitalize: 'characters',
    spellcheck: false,
  },
  amount: { type: 'text', inputmode: 'decimal', autocomplete: 'off' },
  count: { type: 'number', min: 0 },
  time: { type: 'datetime-local' },
  phone: { type: 'tel', autocomplete: 'tel' },
  email: { type: 'email', autocomplete: 'email' },
  secret: { type: 'password', autocomplete: 'current-password' },
} as const;

export function Input({
  kind = 'text',
  maxLength,
  autofocus,
  ...field
}: FieldProps & { kind?: keyof typeof INPUT_KINDS; maxLength?: number; autofocus?: boolean }): VNode {
  const attributes = { ...INPUT_KINDS[kind], maxLength, autofocus };
  return (
    <Field
      {...field}
      control={(control, value) => (
        <input {...attributes} {...control} value={kind === 'secret' ? '' : value} />
      )}
    />
  );
}

export function TextArea({
  rows = 3,
  maxLength,
  ...field
}: FieldProps & { rows?: number; maxLength?: number }): VNode {
  return (
    <Field
      {...field}
      control={(control, value) => <textarea {...control} rows={rows} maxLength={maxLength} value={value} />}
    />
  );
}

/** `options` are pairs of value and label. */
export function Select({ options, ...field }: FieldProps & { options: [string, string][] }): VNode {
  return (
    <Field
      {...field}
      control={(control, chosen) => (
        <select {...control} required={false}>
          {options.map(([value, label]) => (
            <option value={value} selected={value === chosen}>
              {label}
            </option>
          ))}
        </select>
      )}
    />
  );
}

export function Checkbox({ name, label, checked }: { name: string; label: string; checked: boolean }): VNode {
  const posted = useContext(Posted);
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} checked={posted ? name in posted.values : checked} /> {label}
    </label>
  );
}

/** Folds a form away until it is asked for, or has just been refused. */
export function Disclosure({ label, intent, subject, children }: FormProps & { label: string }): VNode {
  const isRefused = useRefusalOf({ intent, subject }) !== undefined;
  return (
    <details open={isRefused}>
      <summary class="button">{label}</summary>
      <Form intent={intent} subject={subject}>
        {children}
      </Form>
    </details>
  );
}
