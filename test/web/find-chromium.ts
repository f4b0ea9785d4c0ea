import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

export function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM_PATH || candidates.find((path) => existsSync(path));
}

export function browserTestsToLeaveOut() {
  if (findChromium()) return [];
  const problem = 'Chromium is not on PATH, and CHROMIUM_PATH is not set.';
  if (process.env.CI === 'true') throw new Error(problem);
  console.warn(`${problem}\nThe browser tests are LEFT OUT.`);
  return ['**/*.browser.test.ts'];
}
