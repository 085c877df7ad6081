#!lua flags=allow-oom
-- Forget a metric whose events have all moved to another, unless a standing query reads it.
--
-- Returns 1, or 0 if it still holds events.
--include receipt
--include metric
local metric = open_metric()
if not metric then return 1 end
for _, key in ipairs({loose, packed, rollups}) do
  if redis.call('ZCARD', key) > 1 then return 0 end
end
if not metric.watched then redis.call('UNLINK', unpack(KEYS)) end
return remember(1)
