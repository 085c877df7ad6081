#!lua flags=allow-oom
-- Keep the rollups as they are for a while, so that a reader whom decay keeps overtaking can finish.
--
-- ARGV  seconds
--include metric
if not open_metric() then return nil end
local now = redis.call('TIME')
local held_until = now[1] + now[2] / 1e6 + ARGV[1]
if held_until > tonumber(redis.call('HGET', head, 'held') or 0) then
  redis.call('HSET', head, 'held', held_until)
end
