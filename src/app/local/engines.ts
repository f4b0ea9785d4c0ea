import { startPostgres, type LocalPostgres } from './postgres.js';
import { startTemporal, type LocalTemporal, type TemporalOptions } from './temporal.js';

export interface Engines {
  postgres: LocalPostgres;
  temporal: LocalTemporal;
  stop(): Promise<void>;
}

/** Starts PostgreSQL and Temporal side by side. If either fails, neither is left running. */
export async function startEngines(options: Omit<TemporalOptions, 'port'>): Promise<Engines> {
  const { dataDir, onProgress } = options;
  const starts = [startPostgres({ dataDir, onProgress }), startTemporal(options)] as const;
  const stop = async (): Promise<void> => {
    const results = await Promise.allSettled(starts);
    await Promise.all(
      results.flatMap((result) => (result.status === 'fulfilled' ? result.value.stop() : [])),
    );
  };

  try {
    const [postgres, temporal] = await Promise.all(starts);
    return { postgres, temporal, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
