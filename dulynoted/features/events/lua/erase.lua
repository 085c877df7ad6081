#!lua flags=allow-oom
-- Empty a metric at once, even a damaged one. It stays tracked, and keeps its policies.
--
-- ARGV  now, the earliest and the latest time
--
-- Returns how many raw events it held (0 if it was damaged), or nil if it was never tracked.
--include receipt
--include lookup
local present, count = redis.call('EXISTS', unpack(KEYS)), 0
if present == 0 then return nil end
if present == #KEYS then
  local metric = open_tracked()
  if not metric then return nil end
  count = count_between('', {unexpired(ARGV[2], expired_before(metric, ARGV[1])), ARGV[3]})[1]
end

local kept = {'next', 'folds', 'expire', 'decay', 'watched'}
local values = redis.call('HMGET', head, unpack(kept))
redis.call('UNLINK', unpack(KEYS))
create_metric()
-- Positions are never used twice, so a scan or an edit that is under way finds nothing.
local first_page = math.floor((values[1] or 0) / PAGE) + 1
values[1], values[2] = first_page * PAGE, (values[2] or 0) + 1
for i, name in ipairs(kept) do
  if values[i] then redis.call('HSET', head, name, values[i]) end
end
redis.call('HSET', head, 'first', first_page)
return remember(count)
