import { z } from 'zod';
import { StripeRefusal } from './errors.js';

export interface Form {
  [name: string]: string | Form | undefined;
}

/** Reads Stripe's bracket notation. A list comes out as an object keyed by position. */
export function parseForm(encoded: string): Form {
  const form = emptyForm();
  for (const [name, value] of new URLSearchParams(encoded)) {
    const path = name.replaceAll(']', '').split('[');
    const leaf = path.pop();
    let parent = form;
    for (const step of path) {
      const child = parent[step];
      parent = typeof child === 'object' ? child : (parent[step] = emptyForm());
    }
    parent[leaf === '' || leaf === undefined ? Object.keys(parent).length : leaf] = value;
  }
  return form;
}

// With no prototype, a parameter named `__proto__` is only a parameter.
function emptyForm(): Form {
  return Object.create(null) as Form;
}

export function validate<T>(schema: z.ZodType<T>, form: Form): T {
  const parsed = schema.safeParse(form);
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues as [z.core.$ZodIssue];
  const unknown = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  const param = [...issue.path, ...unknown]
    .map((step, depth) => (depth ? `[${String(step)}]` : step))
    .join('');
  if (unknown.length > 0) {
    throw new StripeRefusal(400, `Received unknown parameter: ${param}`, {
      code: 'parameter_unknown',
      param,
    });
  }
  if (issue.path.length === 1 && form[param] === undefined) {
    throw new StripeRefusal(400, `Missing required param: ${param}.`, { code: 'parameter_missing', param });
  }
  throw new StripeRefusal(400, `Invalid ${param}: ${issue.message}`, { param });
}

export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.record(z.string(), item).transform((items) => Object.values(items));
}

export const Text = z.string().optional();
export const Integer = z.string().regex(/^\d+$/, 'expected a whole number').transform(Number);
export const Currency = z
  .string()
  .regex(/^[a-z]{3}$/i, 'expected a three-letter code')
  .toLowerCase();
export const MetadataParam = z.record(z.string().max(40), z.string().max(500)).default({});
export const Expand = listOf(z.string()).default([]);
export const ExpandOnly = z.strictObject({ expand: Expand });
/** A parameter that Stripe accepts and that changes nothing here. */
export const Ignored = z.unknown().optional();

const MAXIMUM_AMOUNT = 99_999_999;
const MINIMUM_AMOUNTS: Record<string, number> = {
  usd: 50,
  eur: 50,
  cad: 50,
  aud: 50,
  inr: 50,
  jpy: 50,
  gbp: 30,
};
const AMOUNT_STEPS: Record<string, number> = {
  isk: 100,
  ugx: 100,
  bhd: 10,
  jod: 10,
  kwd: 10,
  omr: 10,
  tnd: 10,
};

export function checkChargeable(amount: number, currency: string): void {
  const minimum = MINIMUM_AMOUNTS[currency] ?? 1;
  if (amount < minimum) {
    throw new StripeRefusal(400, `Amount must be at least ${minimum}.`, {
      code: 'amount_too_small',
      param: 'amount',
    });
  }
  if (amount > MAXIMUM_AMOUNT) {
    const details = { code: 'amount_too_large', param: 'amount' };
    throw new StripeRefusal(400, `Amount must be at most ${MAXIMUM_AMOUNT}.`, details);
  }
  checkAmountStep(amount, currency);
}

export function checkAmountStep(amount: number, currency: string): void {
  const step = AMOUNT_STEPS[currency] ?? 1;
  if (amount % step !== 0) {
    throw new StripeRefusal(400, `An amount in ${currency} must be a multiple of ${step}.`, {
      param: 'amount',
    });
  }
}
