/** Receives one line for the user about a step that may take a while. */
export type OnProgress = (message: string) => void;

const REMINDER_MS = 10_000;

/** Announces a step, and repeats it while it lasts, so that a slow step is not taken for a hang. */
export async function withProgress<T>(
  onProgress: OnProgress | undefined,
  message: string,
  step: () => Promise<T>,
): Promise<T> {
  let elapsedMs = 0;
  onProgress?.(message);
  const reminder = setInterval(() => {
    elapsedMs += REMINDER_MS;
    onProgress?.(`${message} (${elapsedMs / 1000} s so far)`);
  }, REMINDER_MS);
  try {
    return await step();
  } finally {
    clearInterval(reminder);
  }
}
