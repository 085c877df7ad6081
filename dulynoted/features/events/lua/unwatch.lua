#!lua flags=allow-oom
-- Stop following a metric's arrivals, even if it is damaged. One that was only ever watched goes.
--
-- KEYS  the metric's, then readers
-- ARGV  the reader
--
-- Returns 1 if it should be called again, to drop more notes, or else 0.
--include receipt
--include readers
local BARE_HEAD = 4  -- the fields that create_metric sets
redis.call('HDEL', readers, ARGV[1])
local has_more = redis.call('HEXISTS', head, 'watched') == 1 and follow_slowest()
if redis.call('HGET', head, 'next') == '0' and redis.call('HLEN', head) == BARE_HEAD then
  redis.call('UNLINK', unpack(KEYS))
end
return remember(has_more and 1 or 0)
