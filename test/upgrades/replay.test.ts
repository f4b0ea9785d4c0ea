import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { createLog } from '../../src/app/log.js';
import { useRuntime } from '../../src/app/temporal/runtime.js';
import { workflowBundlePath } from '../../src/app/workflow-bundle.js';
import { HISTORIES_FOLDER } from './fixtures.js';

useRuntime(createLog('silent'));
const code = await readFile(workflowBundlePath, 'utf8');
const names = await readdir(HISTORIES_FOLDER);

/** The recorded runs that this code could not carry on, with the reason for each. */
async function strandedBy(code: string) {
  const histories = await Promise.all(
    names.map(async (name) => ({
      workflowId: name,
      history: JSON.parse(await readFile(join(HISTORIES_FOLDER, name), 'utf8')),
    })),
  );
  const stranded: Record<string, string> = {};
  let replayed = 0;
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { code } },
    histories,
  )) {
    replayed++;
    if (error) stranded[workflowId] = error.message;
  }
  expect(replayed).toBe(names.length);
  return stranded;
}

test('every workflow has a recorded history', async () => {
  const exported = (await readFile('workflows/index.ts', 'utf8')).match(/(?<=export \{ )\w+/g);

  expect(new Set(names.map((name) => name.split('.')[0]))).toEqual(new Set(exported));
});

test('every run that the last release left behind can be carried on', async () => {
  expect(await strandedBy(code)).toEqual({});
});

test.each([
  ['a step that is removed', /await .*\bclassifyTicket\b.*;/, '', 'ticketApproval.waiting.json'],
  [
    'two steps that change places',
    /(await .*\bactOnDecision\b.*;)\s*(await .*\bconfirmToCustomer\b.*;)/,
    '$2 $1',
    'ticketApproval.approved.json',
  ],
])('the replay notices %s', async (_, original, replacement, history) => {
  const changed = code.replace(original, replacement);
  expect(changed === code, 'the change must apply').toBe(false);

  expect(Object.keys(await strandedBy(changed))).toContain(history);
});
