/** Items without a key are left out. */
export function groupBy<Item>(
  items: Item[],
  keyOf: (item: Item) => string | null | undefined,
): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!key) continue;
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

export function countBy<Item>(
  items: Item[],
  keyOf: (item: Item) => string | null | undefined,
): Record<string, number> {
  return Object.fromEntries([...groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));
}

/** The keys that occur more than once, with how often. */
export function repeats<Item>(
  items: Item[],
  keyOf: (item: Item) => string | null | undefined,
): [key: string, count: number][] {
  return Object.entries(countBy(items, keyOf)).filter(([, count]) => count > 1);
}

export function sumOf<Item>(items: Item[] | undefined, amountOf: (item: Item) => number): number {
  return (items ?? []).reduce((sum, item) => sum + amountOf(item), 0);
}

export function byId<Item extends { id: string }>(items: Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.id, item]));
}
