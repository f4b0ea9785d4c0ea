import { join } from 'node:path';

export const HISTORIES_FOLDER = join(import.meta.dirname, 'fixtures/histories');
export const DUMP_PATH = join(import.meta.dirname, 'fixtures/database.sql');

/** Not the defaults, so that a wait which began again after the upgrade would show. */
export const RECORDED_WAITS = { PAYMENT_WAIT: '10h', APPROVAL_WAIT: '10h' };

/** The dump holds the hash of this key. */
export const RECORDED_ADMIN_KEY = 'the-key-of-the-recorded-database';
