#!lua flags=allow-oom
-- Set or clear one of a metric's policies. The metric need not have been tracked yet.
--
-- ARGV  the field of the head, its value ('' to clear it)
--include receipt
--include metric
if not open_metric() then
  if ARGV[2] == '' then return 0 end
  create_metric()
end
if ARGV[2] == '' then redis.call('HDEL', head, ARGV[1]) else redis.call('HSET', head, ARGV[1], ARGV[2]) end
return remember(1)
