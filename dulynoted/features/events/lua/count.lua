#!lua flags=no-writes
-- Count a context's raw events between each given time and the next.
--
-- ARGV  now, context, the times end to end
--
-- Returns nil for an untracked metric, or {cutoff, decayed, folds, counts}; for a context that
-- lives in a pocket, {cutoff, decayed, folds, pocket, the context below it}. O(times × log n).
--include lookup
local metric = open_tracked()
if not metric then return nil end
local cutoff, context, times = expired_before(metric, ARGV[1]), ARGV[2], ARGV[3]

local pocket, below = pocket_of(context)
if pocket then return {cutoff, metric.decayed, metric.folds, pocket, below} end

local edges, sub = {}, string.sub
for i = 1, #times / 8 do edges[i] = sub(times, 8 * i - 7, 8 * i) end
for i = 1, cutoff ~= '' and #edges or 0 do edges[i] = unexpired(edges[i], cutoff) end
return {cutoff, metric.decayed, metric.folds, count_between(context, edges)}
