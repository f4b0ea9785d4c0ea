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

/** Call it before starting anything, so that an early Ctrl-C still leads to an orderly stop. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
  });
}
