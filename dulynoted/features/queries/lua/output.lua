-- A query's state and its output. Every script of one query takes these two keys first.
--
-- Rows are numbered from 0 for as long as the query lives, and those from `head` up to `tail` are
-- waiting. `output` lists them in chunks. Each starts with its first row's number (6) and the
-- bytes of all earlier rows (6); the client's part follows, starting with its rows (4) and bytes (4).
--include refuse
local state, output = KEYS[1], KEYS[2]

local function whole(number) return string.format('%d', number) end

-- Returns the state, or nil if the query is gone or, where `id` is not '', is now another.
local function open_query(id)
  local found = redis.call('HMGET', state, 'id', 'head', 'tail', 'bytes')
  if not found[1] or (id ~= '' and id ~= found[1]) then return nil end
  local query = {id = found[1], head = tonumber(found[2]), tail = tonumber(found[3]), bytes = tonumber(found[4])}
  if query.head < query.tail and redis.call('EXISTS', output) == 0 then
    refuse('StoreError', 'has lost its output, by eviction or deletion. Remove it and add it again.')
  end
  return query
end

-- Returns the index of the first chunk to pass `test(first row, rows, earlier bytes)`, and its
-- first row. Every chunk after one that passes must pass too.
local function search(test)
  local low, high, found = 0, redis.call('LLEN', output), nil
  while low < high do
    local middle = math.floor((low + high) / 2)
    local first, earlier, rows = struct.unpack('>I6I6I4', redis.call('LINDEX', output, middle))
    if test(first, rows, earlier) then high, found = middle, first else low = middle + 1 end
  end
  return low, found
end

local function chunk_with(row)
  return (search(function(first, rows) return first + rows > row end))
end

-- Removes the waiting rows before `row`, and returns how many that was.
local function remove_before(query, row)
  if row <= query.head then return 0 end
  redis.call('LTRIM', output, chunk_with(row), -1)
  redis.call('HSET', state, 'head', whole(row))
  redis.call('HDEL', state, 'lease')
  return row - query.head
end

-- Numbers the chunks that are ARGV from `at` on, and adds them to `list`.
local function push(query, list, at)
  for i = at, #ARGV do
    local rows, bytes = struct.unpack('>I4I4', ARGV[i])
    redis.call('RPUSH', list, struct.pack('>I6I6', query.tail, query.bytes) .. ARGV[i])
    query.tail, query.bytes = query.tail + rows, query.bytes + bytes
  end
end

-- Has numbering go on from the last chunk of `list`, if it has one.
local function move_past(query, list)
  local last = redis.call('LINDEX', list, -1)
  if not last then return end
  local first, earlier, rows, bytes = struct.unpack('>I6I6I4I4', last)
  query.tail, query.bytes = first + rows, earlier + bytes
end

-- Pushes to the output. Unless `keep` is 0, it then drops the oldest rows to stay within that many,
-- and within `most_bytes`.
local function append(query, at, keep, most_bytes)
  push(query, output, at)
  redis.call('HSET', state, 'tail', whole(query.tail), 'bytes', whole(query.bytes))
  if keep == 0 then return end
  local _, fitting = search(function(_, _, earlier) return query.bytes - earlier <= most_bytes end)
  local dropped = remove_before(query, math.max(query.tail - keep, fitting or 0))
  redis.call('HINCRBY', state, 'dropped', dropped)
end
