import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { findPostgres } from '../../src/app/local/find-postgres.js';
import { findProgram, installOnce } from '../../src/app/local/programs.js';
import { createScratchFolder } from '../support/engines.js';

let cache: string;
beforeEach(async () => {
  cache = await createScratchFolder();
  vi.stubEnv('HOLDFAST_CACHE_DIR', cache);
});
afterEach(() => void vi.unstubAllEnvs());

test('installs that overlap all end with one whole copy, and a later call installs nothing', async () => {
  const install = (folder: string) => writeFile(join(folder, 'program'), 'whole');

  const folders = await Promise.all([1, 2, 3].map(() => installOnce('tool', undefined, install)));
  folders.push(await installOnce('tool', undefined, () => expect.unreachable()));

  expect(new Set(folders)).toEqual(new Set([join(cache, 'tool')]));
  expect(await readFile(join(cache, 'tool/program'), 'utf8')).toBe('whole');
  expect(await readdir(cache)).toEqual(['tool', expect.stringMatching(/^tool\./)]);
});

test('a failed install leaves nothing in the cache', async () => {
  const install = () => Promise.reject(new Error('disk full'));

  await expect(installOnce('tool', undefined, install)).rejects.toThrow('disk full');

  expect(await readdir(cache)).toEqual([]);
});

test('a source that fails gives way to the next, and is explained in one line if none is left', async () => {
  const failing = () => Promise.reject(new Error('no\nnetwork'));

  expect(await findProgram([failing, async () => undefined, async () => '/found'], '')).toBe('/found');
  await expect(findProgram([failing], 'Install it.')).rejects.toMatchObject({
    name: 'StartupError',
    message: 'Install it. (no network)',
  });
});

test('data from a version of PostgreSQL that cannot be had gets a line naming that version', async () => {
  vi.stubEnv('PATH', cache);

  await expect(findPostgres(99)).rejects.toThrow(/^The data folder was written by PostgreSQL 99\. .*$/);
});
