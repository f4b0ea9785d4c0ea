// Apart from the runs, so that the command line can list them without loading any.
export const RUN_NAMES = [
  'standard',
  'everything',
  'crash-points',
  'lose-engine',
  'retry-storm',
  'naive',
] as const;

export type RunName = (typeof RUN_NAMES)[number];
