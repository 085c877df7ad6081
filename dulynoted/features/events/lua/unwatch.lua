#!lua flags=allow-oom
-- Stop following a metric's arrivals, even if the metric is damaged.
--
-- KEYS  the metric's, then readers
-- ARGV  the reader
--
-- Returns 1 if it should be called again, to drop more notes, or else 0.
--include receipt
--include readers
redis.call('HDEL', readers, ARGV[1])
return remember(redis.call('HEXISTS', head, 'watched') == 1 and follow_slowest() and 1 or 0)
