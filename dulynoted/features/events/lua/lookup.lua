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

-- Returns how many of a chunk's entries are at or after `time`, which its first is before.
local function overhang(prefix, chunk, time)
  if not chunk then return 0 end
  local high, low = struct.unpack('>I4I4', time)
  local before, after = 0, CHUNK
  while after - before > 1 do
    local middle = (before + after) / 2
    local entry_high, entry_low = struct.unpack('>I4I4', chunk, #prefix + middle * ENTRY + 1)
    if entry_high < high or (entry_high == high and entry_low < low) then
      before = middle
    else
      after = middle
    end
  end
  return CHUNK - after
end

-- Returns how many events of an indexed context lie between each of `edges` and the next.
local function count_between(context, edges)
  local prefix, counts = context .. CONTEXT_END, {}
  local to = '(' .. prefix .. edges[#edges]
  local strays = redis.call('ZLEXCOUNT', loose, '[' .. prefix .. edges[1], to)
  local chunk = chunk_before(prefix, edges[#edges])
  local past_end = overhang(prefix, chunk, edges[#edges])
  -- Backwards, since loose entries gather at the end and the search for them stops early.
  for i = #edges - 1, 1, -1 do
    local start = prefix .. edges[i]
    local from = '[' .. start
    local stray = (i == 1 or strays == 0) and strays or redis.call('ZLEXCOUNT', loose, from, to)
    local chunks = chunk and redis.call('ZLEXCOUNT', packed, from, to) or 0
    if chunks > 0 then chunk = chunk_before(prefix, edges[i]) end
    local past_start = overhang(prefix, chunk, edges[i])
    counts[i] = stray + chunks * CHUNK + past_start - past_end
    to, strays, past_end = '(' .. start, strays - stray, past_start
  end
  return counts
end
