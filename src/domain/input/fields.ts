import { z } from 'zod';
import { MAX_AMOUNT_MINOR, minorDigits } from '../money.js';
import { invalidFields } from '../refusal.js';

/** Checks input against a schema, refusing with the name of every bad field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, {
    error: (issue) =>
      issue.code === 'invalid_type' && issue.input === undefined ? 'is required' : undefined,
  });
  if (result.success) return result.data;
  throw invalidFields(
    result.error.issues
      .slice(0, 20)
      .map(({ path, message }) => ({ field: path.join('.') || 'body', message })),
  );
}

/** One line of someone's text. PostgreSQL cannot store NUL or half a surrogate pair. */
export function line(maxLength: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(maxLength)
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'must be one line, without control characters');
}

export function paragraphs(maxLength: number): z.ZodString {
  return z
    .string()
    .trim()
    .max(maxLength)
    .refine((text) => !/(?![\t\r\n])[\p{Cc}\p{Cs}]/u.test(text), 'must not hold control characters');
}

function folded(input: unknown): unknown {
  return typeof input === 'string' ? input.trim().toLowerCase() : input;
}

/** One of a fixed set of words, in any letter case. */
export function word<const Words extends readonly [string, ...string[]]>(
  words: Words,
): z.ZodType<Words[number]> {
  const spelled = (input: unknown): unknown =>
    words.find((known) => folded(known) === folded(input)) ?? input;
  return z.preprocess(spelled, z.enum(words));
}

/** Objects told apart by a word, which may come in any letter case. */
export function withFoldedField<Schema extends z.ZodType>(
  field: string,
  schema: Schema,
): z.ZodType<z.output<Schema>> {
  const fold = (input: unknown): unknown =>
    typeof input === 'object' && input !== null && field in input
      ? { ...input, [field]: folded((input as Record<string, unknown>)[field]) }
      : input;
  return z.preprocess(fold, schema);
}

export const Id = line(100).toLowerCase();

export const AmountMinor = z.number().int().min(0).max(MAX_AMOUNT_MINOR);

export const Currency = z
  .string()
  .trim()
  .toUpperCase()
  .refine((code) => minorDigits(code) !== undefined, 'must be an ISO 4217 code, such as EUR')
  .meta({ description: 'An ISO 4217 code.', example: 'EUR' });

export const Email = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .refine((address) => z.regexes.email.test(address), 'must be an email address')
  .meta({ format: 'email' });

/** `ka-01 ab 1234` and `KA01AB1234` are one plate. Booking codes fold the same way. */
export function foldPlate(typed: string): string {
  return typed
    .normalize('NFKC')
    .toUpperCase()
    .replace(/[\s\p{Pd}\p{Cf}.·・_]/gu, '');
}

export const Plate = z
  .string()
  .max(40)
  .overwrite(foldPlate)
  .refine((plate) => /^[\p{L}\p{M}\p{N}]{1,16}$/u.test(plate), 'must be 1 to 16 letters and digits')
  .meta({
    description: '1 to 16 letters and digits. Case, spaces and hyphens are ignored.',
    example: 'B-HF 1234',
  });
