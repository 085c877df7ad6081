#!lua
-- Move a query past some windows and store their output, in one step.
--
-- KEYS  state, output
-- ARGV  id, the second it was at, its new second and position, the first window's end, how many
--       windows failed, the last one's error, the most rows and bytes to keep, then chunks
--
-- Returns 0, having changed nothing, if another worker came first or the query is gone.
--include receipt
--include output
local id, was_at, second, position, first_end, failed, failure, keep, most_bytes = unpack(ARGV, 1, 9)
local query = open_query(id)
if not query or redis.call('HGET', state, 'second') ~= was_at then return 0 end

redis.call('HSET', state, 'second', second, 'position', position)
redis.call('HSETNX', state, 'began', first_end)
if failed ~= '0' then
  redis.call('HINCRBY', state, 'failed', failed)
  redis.call('HSET', state, 'failure', failure)
end
append(query, 10, tonumber(keep), tonumber(most_bytes))
return remember(1)
