type Step = () => Promise<void> | void;

/** Undoes what was started, in reverse, once. A step that fails does not keep the others from running. */
export class Shutdown {
  readonly #steps: Step[] = [];
  #running: Promise<void> | undefined;

  add(step: Step): void {
    this.#steps.push(step);
  }

  run(): Promise<void> {
    return (this.#running ??= this.#runFromLast());
  }

  async #runFromLast(): Promise<void> {
    const step = this.#steps.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await this.#runFromLast();
    }
  }
}

const STOP_WITHIN_MS = 55_000;
/** npm passes on a Ctrl-C that the terminal has also sent, so one that follows at once is the same one. */
const SAME_KEYPRESS_MS = 3000;

/**
 * Call it before starting anything, so that an early Ctrl-C still leads to an orderly stop.
 * A stop that hangs, or a second Ctrl-C, ends the process at once, which loses nothing.
 */
export async function stopRequested(): Promise<void> {
  await new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  setTimeout(exitNow, STOP_WITHIN_MS).unref();
  setTimeout(() => process.on('SIGINT', exitNow), SAME_KEYPRESS_MS).unref();
}

function exitNow(): never {
  console.error('holdfast: Stopped without waiting for the work under way.');
  process.exit(1);
}
