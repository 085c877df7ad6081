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

local function chunk_before(prefix, time)
  return redis.call('ZREVRANGEBYLEX', packed, '(' .. prefix .. time, '[' .. prefix, 'LIMIT', '0', '1')[1]
end

-- Returns how many of a chunk's entries are before `time`, as its first is.
local function entries_before(skip, chunk, time)
  local read, count, step = struct.unpack, 0, CHUNK / 2
  local high = read('>I6', time)
  while step >= 1 do
    local at = skip + (count + step) * ENTRY + 1
    local entry_high = read('>I6', chunk, at)
    if entry_high < high or (entry_high == high and read('>I2', chunk, at + 6) < read('>I2', time, 7)) then
      count = count + step
    end
    step = step / 2
  end
  return count + 1
end

-- Returns how many packed entries lie before `time`, plus a constant for the context.
local function packed_rank(prefix, time)
  local chunk = chunk_before(prefix, time)
  if not chunk then return redis.call('ZLEXCOUNT', packed, '-', '(' .. prefix) * CHUNK end
  return redis.call('ZRANK', packed, chunk) * CHUNK + entries_before(#prefix, chunk, time)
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
