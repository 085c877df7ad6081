#!lua flags=allow-oom
-- Record how far a reader has come, and let go of the notes that every reader has passed.
-- It only ever moves the reader forwards, so it is harmless to repeat and needs no receipt.
--
-- KEYS  the metric's, then readers
-- ARGV  the reader, its second, its position, the second that it is now
--
-- Returns 1 if it should be called again, to drop more notes, or else 0.
--include readers
local reader, second, position, now = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local SKEW = 60  -- seconds by which a writer's clock may run ahead

local metric, place = open_metric(), redis.call('HGET', readers, reader)
if not (metric and metric.watched and place) then return 0 end

-- Notes never go backwards, so one writer with a clock far ahead would hold up every window. Where
-- both the reader and Redis say that notes lie in the future, those events count as arriving now.
local future = math.max(now, tonumber(redis.call('TIME')[1])) + SKEW
local misdated = first_note(future)
if misdated then
  redis.call('ZREMRANGEBYLEX', listings, notes_from(future), '(b')
  local last = redis.call('ZREVRANGEBYLEX', listings, '(b', '[a', 'LIMIT', 0, 1)[1]
  local arrived = math.max(now, last and struct.unpack('>I6', last, 2) or 0)
  redis.call('ZADD', listings, 0, 'a' .. pack_place(arrived, misdated))
  redis.call('HSET', head, 'arrived', arrived)
end

if second > struct.unpack('>I6', place) then
  redis.call('HSET', readers, reader, pack_place(second, position))
  if follow_slowest() then
    -- The reader's place is put back, so that the next call comes this way too.
    redis.call('HSET', readers, reader, place)
    return 1
  end
end
return 0
