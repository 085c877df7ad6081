#!lua flags=no-writes
-- Count the raw events of some of the contexts just below one.
--
-- ARGV  now, context, the child to start after, start time, end time, how many children
--
-- Returns nil for an untracked metric, or {cutoff, decayed, folds, children, each one's count or
-- pocket}. The last two are left out if the context itself lives in a pocket.
--include lookup
local metric = open_tracked()
if not metric then return nil end
local cutoff, context = expired_before(metric, ARGV[1]), ARGV[2]
if pocket_of(context) then return {cutoff, metric.decayed, metric.folds} end

local edges = {unexpired(ARGV[4], cutoff), unexpired(ARGV[5], cutoff)}
local listing = 'c' .. context .. CONTEXT_END
local children = redis.call('ZRANGEBYLEX', listings, '(' .. listing .. ARGV[3],
  '(' .. listing .. PART_END, 'LIMIT', 0, ARGV[6])
local counts = {}
for i, member in ipairs(children) do
  children[i] = string.sub(member, #listing + 1)
  local child = context .. children[i]
  local node = redis.call('HGET', nodes, child)
  counts[i] = node == INDEXED and count_between(child, edges)[1] or node
end
return {cutoff, metric.decayed, metric.folds, children, counts}
