// One of a survey's lists of targets, kept up to date from the changes that the console sends.

export const keyOf = ({ image, box }) => JSON.stringify([image, box.low, box.high]);
export const middle = ({ low, high }) => low.map((edge, axis) => (edge + high[axis]) / 2);
export const holds = ({ low, high }, point) =>
  point.every((value, axis) => low[axis] <= value && value <= high[axis]);

/**
 * The list after some changes, each target with its `key`. If `whole`, the new ones are all that there are.
 * New targets go last, so that none moves under the pointer. One whose box has only shifted keeps its place.
 */
export function changed(before, changes, whole) {
  const fresh = new Map(changes.new.map((target) => [(target.key = keyOf(target)), target]));
  const gone = new Set(changes.gone.map(keyOf));
  const take = (target) => target && fresh.delete(target.key) && target;
  const kept = before.map((old) => take(fresh.get(old.key)) || (!whole && !gone.has(old.key) && old));
  const arrivals = Map.groupBy(fresh.values(), ({ image }) => image);
  const shifted = (old) =>
    take(arrivals.get(old.image)?.find(({ key, box }) => fresh.has(key) && holds(old.box, middle(box))));
  return [...before.flatMap((old, at) => kept[at] || shifted(old) || []), ...fresh.values()];
}
