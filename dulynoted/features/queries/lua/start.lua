#!lua
-- Give a query its state, unless it has it already.
--
-- KEYS  state, output
-- ARGV  id, the second and the position to begin at
--include receipt
local state, output = KEYS[1], KEYS[2]
if redis.call('HGET', state, 'id') == ARGV[1] then return 0 end
redis.call('UNLINK', state, output)
redis.call('HSET', state, 'id', ARGV[1], 'second', ARGV[2], 'position', ARGV[3], 'head', 0, 'tail', 0, 'bytes', 0)
return remember(1)
