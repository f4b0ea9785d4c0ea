import DataLoader from 'dataloader';
import type { Database } from './schema.js';

const MAX_BATCH_SIZE = 256;

/**
 * Lets requests that arrive together share one read, which is most of a refusal's cost in a rush.
 * Nothing is cached: each read begins after it was asked for. `readAll` answers in the order of its keys.
 */
export function batched<Key, Value>(
  readAll: (db: Database, keys: readonly Key[]) => Promise<Value[]>,
): (db: Database, key: Key) => Promise<Value> {
  const loaders = new WeakMap<Database, DataLoader<Key, Value>>();
  const options = {
    cache: false,
    maxBatchSize: MAX_BATCH_SIZE,
    batchScheduleFn: (run: () => void) => void setImmediate(run),
  };
  return (db, key) => {
    const loader = loaders.get(db) ?? new DataLoader((keys) => readAll(db, keys), options);
    loaders.set(db, loader);
    return loader.load(key);
  };
}
