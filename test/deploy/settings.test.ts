import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Config, readSettings } from '../../src/app/config.js';
import { newSandboxSettings } from '../../src/app/local/dev-settings.js';

const rows = (await readFile('docs/settings.md', 'utf8')).matchAll(/^\| `([A-Z_]+)` +\| ([^|]*)\|/gm);
const documented = new Map([...rows].map(([, name, fallback]) => [name!, fallback!.trim()]));

const required = {
  ...newSandboxSettings(),
  PUBLIC_URL: 'https://parking.example.com',
  DATABASE_URL: 'postgres://localhost/holdfast',
  TEMPORAL_ADDRESS: 'localhost:7233',
  SMTP_URL: 'smtp://localhost',
};

test('the docs list every setting, and no other', async () => {
  const names = new Set(Object.keys(Config.shape));
  for (const folder of ['src/app', 'test/support']) {
    for (const file of (await readdir(folder, { recursive: true })).filter((path) => path.endsWith('.ts'))) {
      const source = await readFile(join(folder, file), 'utf8');
      for (const [name] of source.matchAll(
        /(?<=env\.)HOLDFAST_\w+|\b(HOLDFAST|SANDBOX)_\w+(?=: (z|Port)\.)/g,
      ))
        names.add(name);
    }
  }

  expect([...documented.keys()].sort()).toEqual([...names].sort());
});

test('the documented defaults are the real ones', () => {
  const defaults = [...documented].map(([name, text]) => [name, /^`(.*)`$/.exec(text)?.[1]]);

  expect(readSettings(Config, { ...Object.fromEntries(defaults), ...required })).toEqual(
    readSettings(Config, required),
  );
});

test('with nothing set, names just the settings that are documented as required', () => {
  const names = Object.keys(Config.shape).filter((name) => documented.get(name) === 'required');

  expect(() => readSettings(Config, {})).toThrow(`Missing settings: ${names.join(', ')}.`);
});

test.each([
  ['PUBLIC_URL', 'https://example.com/parking'],
  ['TRUST_PROXY', 'true'],
  ['TRUST_PROXY', '0.0.0.0/0'],
  ['ERASE_AFTER', '6m'],
  ['ERASE_AFTER', '400'],
  ['METRICS_TOKEN', 'hunter2'],
  ['RATE_LIMIT_PER_KEY', '0'],
])('refuses %s=%s by name', (name, value) => {
  expect(() => readSettings(Config, { ...required, [name]: value })).toThrow(new RegExp(`^${name}: `));
});
