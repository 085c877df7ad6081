-- Those who follow a metric's arrivals. The key after the metric's nine is a hash of how far each
-- has read: a second and a position. Include this before metric.lua, which counts the keys.
local readers = table.remove(KEYS)
--include metric

local TRIM = 4000  -- notes in one call

local function pack_place(second, position) return struct.pack('>I6I6', second, position) end

-- Returns the bound, in `listings`, between the notes before `second` and the rest.
local function notes_from(second) return '[a' .. struct.pack('>I6', second) end

-- Returns the position of the first arrival from the second `from` on, or nil.
local function first_note(from)
  local note = redis.call('ZRANGEBYLEX', listings, notes_from(from), '(b', 'LIMIT', 0, 1)[1]
  return note and select(2, struct.unpack('>I6I6', note, 2))
end

-- Moves `watched` to the slowest reader, and drops notes that all have passed.
-- Returns whether more of those remain.
local function follow_slowest()
  local second, position = 2^47, nil
  for _, place in ipairs(redis.call('HVALS', readers)) do
    local its_second, its_position = struct.unpack('>I6I6', place)
    second, position = math.min(second, its_second), math.min(position or its_position, its_position)
  end
  if position then
    redis.call('HSET', head, 'watched', string.format('%d', position))
  else
    redis.call('HDEL', head, 'watched', 'arrived')
  end
  local passed = redis.call('ZLEXCOUNT', listings, '[a', notes_from(second))
  if passed > 0 then
    local first = redis.call('ZLEXCOUNT', listings, '-', '(a')
    redis.call('ZREMRANGEBYRANK', listings, first, first + math.min(passed, TRIM) - 1)
  end
  return passed > TRIM
end
