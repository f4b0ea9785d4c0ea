#!/usr/bin/env node
import { Command, Option } from 'commander';
import { ROLES } from '../domain/access/roles.js';
import { Refusal } from '../domain/refusal.js';
import { RUN_NAMES } from './chaos/run-names.js';
import type { Role } from './service.js';
import { StartupError } from './startup-error.js';

// Each command is loaded when it is called, so that none waits for another's libraries.
const program = new Command('holdfast').description(
  'Prepaid parking reservations and refund approvals. Settings come from the environment.',
);

program
  .command('dev')
  .description('run everything on this machine: PostgreSQL, Temporal, the sandbox and a demo lot')
  .action(async () => (await import('./commands/dev.js')).dev(process.env));

program
  .command('serve')
  .description('run on your own PostgreSQL, Temporal and providers')
  .addOption(new Option('--role <role>', 'run one role instead of both').choices(['api', 'worker']))
  .action(async ({ role }: { role?: Role }) =>
    (await import('./commands/serve.js')).serve(process.env, role),
  );

program
  .command('sandbox')
  .description('run the stand-in for Stripe, Twilio and SMTP by itself')
  .action(async () => (await import('./commands/sandbox.js')).sandbox(process.env));

program
  .command('chaos')
  .description('inject faults on a throwaway stack and check every promise; exits 1 if one is broken')
  .addOption(new Option('--run <run>', 'which run').choices(RUN_NAMES).default('standard'))
  .option('--seed <number>', 'repeats a fault plan', '1')
  .option('--payments <number>', 'how many; the standard run makes 1,000')
  .option('--logs <folder>', "keep the processes' logs there")
  .option('--json', 'print the report as JSON')
  .action(async (options: unknown) => (await import('./commands/chaos.js')).chaos(options));

program
  .command('migrate')
  .description('bring the database up to date')
  .action(async () => (await import('./commands/migrate.js')).migrate(process.env));

program
  .command('audit')
  .description("compare our books with the gateway's, and raise each difference; exits 1 if there are any")
  .option('--days <days>', 'how far back to look')
  .action(async (options: unknown) => (await import('./commands/audit.js')).audit(process.env, options));

const keys = program.command('keys').description('manage API keys');
keys
  .command('create')
  .description('make a key and print it, once')
  .requiredOption('--name <name>', 'who holds it; timelines show this')
  .requiredOption('--role <role>', ROLES.join(', '))
  .option('--email <address>', 'where approval requests go')
  .action(async (request: unknown) => (await import('./commands/keys.js')).create(process.env, request));
keys
  .command('list')
  .description('list keys, without their secrets')
  .action(async () => (await import('./commands/keys.js')).list(process.env));
keys
  .command('revoke <id>')
  .description('end a key and its console sessions')
  .action(async (id: string) => (await import('./commands/keys.js')).revoke(process.env, id));

try {
  await program.parseAsync();
} catch (error) {
  console.error(
    error instanceof StartupError || error instanceof Refusal ? `holdfast: ${error.message}` : error,
  );
  process.exitCode = 1;
}
