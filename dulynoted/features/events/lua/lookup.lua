-- Reading the index.
--include metric

-- Returns nil if `context` is indexed. Otherwise returns the pocket that holds its events, and
-- the part of `context` below the pocket's own.
local function pocket_of(context)
  if context == '' then return nil end
  local above = {}
  for stop in string.gmatch(context, PART_END .. '()') do
    above[#above + 1] = string.sub(context, 1, stop - 1)
  end
  for depth, node in ipairs(redis.call('HMGET', nodes, unpack(above))) do
    if node ~= INDEXED then return node or '', string.sub(context, #above[depth] + 1) end
  end
end

local call, read = redis.call, struct.unpack

local function chunk_before(prefix, time)
  return call('ZREVRANGEBYLEX', packed, '(' .. prefix .. time, '[' .. prefix, 'LIMIT', '0', '1')[1]
end

-- Returns how many packed entries lie before `time`, plus a constant for the context.
local function packed_rank(prefix, time)
  local chunk = chunk_before(prefix, time)
  if not chunk then return call('ZLEXCOUNT', packed, '-', '(' .. prefix) * CHUNK end
  -- Bisects the chunk for its last entry before `time`. A number holds only part of a time.
  local high, low = read('>I6I2', time)
  local first = #prefix + 1
  local last, stride = first, CHUNK / 2 * ENTRY
  while stride >= ENTRY do
    local at = last + stride
    local entry_high = read('>I6', chunk, at)
    if entry_high < high or (entry_high == high and read('>I2', chunk, at + 6) < low) then last = at end
    stride = stride / 2
  end
  return call('ZRANK', packed, chunk) * CHUNK + (last - first) / ENTRY + 1
end

-- Returns how many events of an indexed context lie between each of `edges` and the next.
local function count_between(context, edges)
  local prefix, counts = context .. CONTEXT_END, {}
  for i = 1, #edges - 1 do counts[i] = 0 end
  local strays = redis.call('ZLEXCOUNT', loose, '[' .. prefix .. edges[1], '(' .. prefix .. edges[#edges])
  local end_rank = packed_rank(prefix, edges[#edges])
  -- Backwards, since loose entries gather at the end and the search for them stops early.
  for i = #edges - 1, 1, -1 do
    local stray, rank = strays, packed_rank(prefix, edges[i])
    if i > 1 and strays > 0 then
      stray = redis.call('ZLEXCOUNT', loose, '[' .. prefix .. edges[i], '(' .. prefix .. edges[i + 1])
    end
    counts[i] = stray + end_rank - rank
    strays, end_rank = strays - stray, rank
  end
  return counts
end
