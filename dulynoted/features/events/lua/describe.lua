#!lua flags=no-writes
-- Read a metric's policies and size.
--
-- Returns nil if it has no keys, or {next position, expiry, decay policy, bytes, decayed}. Bytes are
-- Redis's estimate from a sample of each key, and nil where the server refuses to say.
--include metric
local metric = open_metric()
if not metric then return nil end

local bytes = 0
for _, key in ipairs(KEYS) do
  local usage = redis.pcall('MEMORY', 'USAGE', key, 'SAMPLES', 64)
  bytes = bytes and type(usage) == 'number' and bytes + usage
end
return {metric.next, metric.expire or false, redis.call('HGET', head, 'decay'), bytes, metric.decayed}
