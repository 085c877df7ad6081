#!lua flags=allow-oom
-- Record how far a reader has come, and read where the following seconds' arrivals begin.
-- It only ever moves the reader forwards, so it is harmless to repeat and needs no receipt.
--
-- KEYS  the metric's, then readers
-- ARGV  the reader, its second, its position, the second to stop before, the most notes, the
--       second that it is now
--
-- Returns {the position at which the stopping second begins, the notes end to end}; 'again' if
-- it has more passed notes to drop first; or nil if the reader is not following.
--include readers
local reader, second, position = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local stop, most, now = tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6])
local SKEW = 60  -- seconds by which a writer's clock may run ahead

local metric, place = open_metric(), redis.call('HGET', readers, reader)
if not (metric and metric.watched and place) then return nil end

local function first_note(from)
  local note = redis.call('ZRANGEBYLEX', listings, notes_from(from), '(b', 'LIMIT', 0, 1)[1]
  return note and select(2, struct.unpack('>I6I6', note, 2))
end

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
    return 'again'
  end
end

local notes = redis.call('ZRANGEBYLEX', listings, notes_from(second), notes_from(stop), 'LIMIT', 0, most)
return {first_note(stop) or metric.next, table.concat(notes)}
