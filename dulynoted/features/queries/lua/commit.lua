#!lua
-- Move a query past some windows and store their output, in one step.
--
-- KEYS  state, output, this worker's staged chunks
-- ARGV  id, the second it was at, its new second and position, how many windows failed, the last
--       one's error, the most rows and bytes to keep, how many rows the worker has dropped
--       itself, how many chunks it staged, then the rest of the chunks
--
-- Returns 0, having stored nothing, if another worker came first, the query is gone, or what was
-- staged no longer fits.
--include receipt
--include output
local id, was_at, second, position, failed, failure, keep, most_bytes = unpack(ARGV, 1, 8)
local staged, staged_count = KEYS[3], tonumber(ARGV[10])
local query = open_query(id)
if not query or redis.call('HGET', state, 'second') ~= was_at or redis.call('LLEN', staged) ~= staged_count
    or (staged_count > 0 and struct.unpack('>I6', redis.call('LINDEX', staged, 0)) ~= query.tail) then
  redis.call('UNLINK', staged)
  return 0
end

move_past(query, staged)
if staged_count > 0 and redis.call('RENAMENX', staged, output) == 1 then
  redis.call('PERSIST', output)
else
  for _ = 1, staged_count do redis.call('LMOVE', staged, output, 'LEFT', 'RIGHT') end
end
redis.call('HSET', state, 'second', second, 'position', position)
if failed ~= '0' then
  redis.call('HINCRBY', state, 'failed', failed)
  redis.call('HSET', state, 'failure', failure)
end
redis.call('HINCRBY', state, 'dropped', ARGV[9])
append(query, 11, tonumber(keep), tonumber(most_bytes))
return remember(1)
