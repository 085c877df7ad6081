-- Stores a rollup, and keeps the head's account of decayed time.
--include metric
local function add_rollup(rollup)
  local decayed, widest = unpack(redis.call('HMGET', head, 'decayed', 'widest'))
  local start_high, stop = struct.unpack('>I4xxxxc8', rollup)
  redis.call('ZADD', rollups, 0, rollup)
  redis.call('HINCRBY', head, 'folds', 1)
  redis.call('HSET', head,
    'decayed', decayed and earlier(stop, decayed) and decayed or stop,
    -- In units of a time's upper half: how far before a range an overlapping bucket can start.
    'widest', math.max(tonumber(widest) or 0, struct.unpack('>I4', stop) - start_high + 1))
end
