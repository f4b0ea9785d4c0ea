import { setTimeout as sleep } from 'node:timers/promises';
import type { FaultPlan } from '../../../sandbox/types.js';
import type { ServiceProcess, ThrowawayStack } from '../../local/throwaway-stack.js';
import type { Role } from '../../service.js';
import { inArena } from '../arena.js';
import { Dice } from '../dice.js';
import { inBackground } from '../pacing.js';
import type { Outcome, RunOptions } from '../report.js';
import { ONE_APPROVER_UP_TO_MINOR, SMALL_LOT, STORIES, type Cast } from '../stories.js';

const SETTINGS = { GATEWAY_TIMEOUT: '2s', PAYMENT_WAIT: '40s', APPROVAL_WAIT: '20s' };
const FAULTS: FaultPlan = {
  rates: {
    DOWN: 0.02,
    FAIL_BEFORE_CHARGE: 0.08,
    CHARGE_THEN_TIMEOUT: 0.08,
    SLOW: 0.08,
    STORED_500: 0.04,
    REFUND_THEN_TIMEOUT: 0.15,
    NOTIFICATION_FAILURE: 0.1,
    SEND_THEN_TIMEOUT: 0.05,
    WEBHOOK_LOST: 0.15,
    WEBHOOK_DUPLICATE: 0.15,
    WEBHOOK_LATE: 0.15,
  },
  slowMs: 2400,
  lateMs: 5000,
};
/** Each wave of drivers arrives over this long, and the kill falls at a random moment in its second half. */
const WAVE_MS = 3000;

interface Victim {
  name: string;
  killAndRestart: () => Promise<void>;
}

/** Every kind of story and fault, on two API and two worker processes, while everything is killed in turn. */
export function everything(options: RunOptions): Promise<Outcome> {
  const { seed, payments, onProgress } = options;
  return inArena(options, SETTINGS, async ({ stack, callers }) => {
    const roles: Role[] = ['api', 'api', 'worker', 'worker'];
    const services = await Promise.all(roles.map((role) => startVictim(stack, role)));
    callers.line.urls = services.flatMap(({ role, url }) => (role === 'api' ? url : []));
    await callers.openLot();
    await callers.openLot({ id: SMALL_LOT, size: 2 });
    const twoApproversAboveMinor = { EUR: ONE_APPROVER_UP_TO_MINOR };
    await callers.line.put('/v1/ticket-policy', { twoApproversAboveMinor, onTimeout: 'reject' });
    const cast: Omit<Cast, 'dice'> = {
      callers,
      sandbox: stack.sandbox,
      managers: [await callers.hire('manager', 'manager-1'), await callers.hire('manager', 'manager-2')],
      finance: await callers.hire('finance', 'finance'),
    };

    const dice = new Dice(seed);
    const victims: Victim[] = [
      ...services,
      { name: 'Temporal', killAndRestart: () => stack.temporal.restart() },
      { name: 'PostgreSQL', killAndRestart: () => stack.postgres.restart() },
    ];
    const kills = [...dice.shuffled(victims), ...dice.shuffled(victims)];
    const scripts = Array.from({ length: payments }, () => Object.values(STORIES)).flat();
    const waiting = dice.shuffled(scripts.slice(0, payments));
    const playing: Promise<unknown>[] = [];

    for (const [wave, victim] of kills.entries()) {
      const stored500MovesMoney = wave % 2 === 0;
      await stack.sandbox.setFaults({ ...FAULTS, seed: dice.between(0, 2 ** 30), stored500MovesMoney });
      for (const story of waiting.splice(0, Math.ceil(waiting.length / (kills.length - wave)))) {
        const own = { ...cast, dice: new Dice(dice.between(0, 2 ** 30)) };
        playing.push(inBackground(sleep(dice.between(0, WAVE_MS)).then(() => story(own))));
      }
      await sleep(dice.between(WAVE_MS / 2, WAVE_MS));
      onProgress(`kill -9 ${victim.name} (${wave + 1} of ${kills.length})`);
      await victim.killAndRestart();
    }
    await Promise.all(playing);

    const { told, line } = callers;
    return [
      { what: 'Processes killed', observed: kills.length },
      { what: 'Requests that callers had to repeat', observed: line.repeats },
      ...Object.entries(told).map(([kind, answers]: [string, unknown[]]) => ({
        what: `Answers given: ${kind}`,
        observed: answers.length,
      })),
    ];
  });
}

async function startVictim(stack: ThrowawayStack, role: Role): Promise<Victim & { role: Role; url: string }> {
  let service: ServiceProcess = await stack.startService({ role });
  return {
    name: `the ${role} process on port ${service.port}`,
    role,
    url: service.url,
    async killAndRestart() {
      await service.kill();
      service = await stack.startService({ role, port: service.port });
    },
  };
}
