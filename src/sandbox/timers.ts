/** Real-time waits that all end with the sandbox. A wait cut short never resumes its caller. */
export class Timers {
  private readonly running = new Set<NodeJS.Timeout>();
  private stopped = false;

  /** Returns a function that calls the wait off. */
  after(delayMs: number, action: () => void): () => void {
    if (this.stopped) return () => undefined;
    const timer = setTimeout(() => {
      this.running.delete(timer);
      action();
    }, delayMs);
    this.running.add(timer);
    return () => {
      clearTimeout(timer);
      this.running.delete(timer);
    };
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.running) clearTimeout(timer);
  }
}
