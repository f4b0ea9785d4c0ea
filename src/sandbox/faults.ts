import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { z } from 'zod';
import type { Store } from './store.js';
import { FAULT_MODES, type Channel, type FaultMode, type FaultPlan } from './types.js';

const MODES_BY_CALL = {
  charge: ['DOWN', 'FAIL_BEFORE_CHARGE', 'STORED_500', 'CHARGE_THEN_TIMEOUT', 'SLOW'],
  refund: ['DOWN', 'FAIL_BEFORE_CHARGE', 'STORED_500', 'REFUND_THEN_TIMEOUT', 'SLOW'],
  gateway: ['DOWN'],
  sms: ['NOTIFICATION_FAILURE', 'SEND_THEN_TIMEOUT'],
  email: ['NOTIFICATION_FAILURE', 'SEND_THEN_TIMEOUT'],
  webhook: ['WEBHOOK_LOST', 'WEBHOOK_DUPLICATE', 'WEBHOOK_LATE'],
} satisfies Record<string, FaultMode[]>;

export type CallKind = keyof typeof MODES_BY_CALL;

/** Decides which calls go wrong, and counts the hits. */
export class Faults {
  private current: FaultPlan = {};
  private readonly streams = new Map<CallKind, ReturnType<typeof xoroshiro128plus>>();

  constructor(private readonly store: Store) {}

  /** Its `next` holds only the entries that have not hit yet. */
  get plan(): Readonly<FaultPlan> {
    return this.current;
  }

  follow(plan: FaultPlan): void {
    this.current = plan;
    // One stream for each kind of call, so that the nth charge meets the same fault however calls interleave.
    const source = xoroshiro128plus(plan.seed ?? 0);
    for (const kind of Object.keys(MODES_BY_CALL) as CallKind[]) {
      source.jump();
      this.streams.set(kind, source.clone());
    }
  }

  draw(kind: CallKind): FaultMode | undefined {
    const mode = this.takeNext(MODES_BY_CALL[kind]) ?? this.roll(kind);
    if (mode) this.store.increment(mode);
    return mode;
  }

  drawForMessage(channel: Channel): FaultMode | undefined {
    return this.current.channels?.includes(channel) === false ? undefined : this.draw(channel);
  }

  refuses(recipient: string): boolean {
    const refused = this.current.refusedRecipients ?? [];
    return refused.some((entry) => entry.toLowerCase() === recipient.toLowerCase());
  }

  private takeNext(modes: FaultMode[]): FaultMode | undefined {
    const { next = [] } = this.current;
    const position = next.findIndex((mode) => modes.includes(mode));
    return position === -1 ? undefined : next.splice(position, 1)[0];
  }

  private roll(kind: CallKind): FaultMode | undefined {
    const { rates } = this.current;
    const stream = this.streams.get(kind);
    if (!rates || !stream) return undefined;

    let point = uniformFloat64(stream);
    for (const mode of MODES_BY_CALL[kind]) {
      point -= rates[mode] ?? 0;
      if (point < 0) return mode;
    }
    return undefined;
  }
}

const Mode = z.enum(FAULT_MODES);
const Milliseconds = z.int().min(0).max(86_400_000);

export const FaultPlanBody = z.strictObject({
  seed: z.int().optional(),
  rates: z.partialRecord(Mode, z.number().min(0).max(1)).optional(),
  next: z.array(Mode).optional(),
  latencyMs: Milliseconds.optional(),
  slowMs: Milliseconds.optional(),
  lateMs: Milliseconds.optional(),
  pendingRefunds: z.boolean().optional(),
  stored500MovesMoney: z.boolean().optional(),
  refusedRecipients: z.array(z.string()).optional(),
  channels: z.array(z.enum(['sms', 'email'])).optional(),
}) satisfies z.ZodType<FaultPlan>;
