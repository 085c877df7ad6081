-- Keeping one context's sorted entries in `loose` and `packed`.
--
-- A chunk holds exactly CHUNK entries and a context's chunks never overlap, so ranks can be
-- counted. A *region* runs from one chunk's start to the next one's. Once CHUNK loose entries lie
-- in a region, it is repacked.
--include metric

-- Roughly the microseconds spent so far. Callers size their next batch by it.
local work = 0
-- When a batch turns out far costlier than the last, packing is left to later writes.
local OVERTIME = 12000

local function in_order(a, b)
  local a_high, a_low, a_position = struct.unpack('>I4I4I5', a)
  local b_high, b_low, b_position = struct.unpack('>I4I4I5', b)
  if a_high ~= b_high then return a_high < b_high end
  if a_low ~= b_low then return a_low < b_low end
  return a_position < b_position
end

-- Returns two sorted lists as one, perhaps by extending the first.
local function merged(a, b)
  if #a == 0 or #b == 0 then return #a == 0 and b or a end
  if in_order(a[#a], b[1]) then
    local n = #a
    for i = 1, #b do a[n + i] = b[i] end
    return a
  end
  local all, n, i, j = {}, 0, 1, 1
  while a[i] and b[j] do
    n = n + 1
    if in_order(a[i], b[j]) then all[n], i = a[i], i + 1 else all[n], j = b[j], j + 1 end
  end
  work = work + n * 0.6
  for rest = i, #a do n = n + 1; all[n] = a[rest] end
  for rest = j, #b do n = n + 1; all[n] = b[rest] end
  return all
end

local function add_members(key, members)
  for first = 1, #members, 1000 do
    local arguments, n = {}, 0
    for i = first, math.min(first + 999, #members) do
      arguments[n + 1], arguments[n + 2], n = '0', members[i], n + 2
    end
    redis.call('ZADD', key, unpack(arguments))
  end
  work = work + #members * 2.5
end

local function add_loose(prefix, entries, first)
  if first == #entries then
    work = work + 3
    return redis.call('ZADD', loose, '0', prefix .. entries[first])
  end
  local members = {}
  for i = first, #entries do members[i - first + 1] = prefix .. entries[i] end
  add_members(loose, members)
end

-- Removes the members in a range, and returns their entries.
local function take(key, prefix, from, to)
  local entries, n, sub = {}, 0, string.sub
  for _, member in ipairs(redis.call('ZRANGEBYLEX', key, from, to)) do
    for at = #prefix + 1, #member, ENTRY do
      n = n + 1
      entries[n] = sub(member, at, at + ENTRY - 1)
    end
  end
  if n > 0 then redis.call('ZREMRANGEBYLEX', key, from, to) end
  work = work + 4 + n * (key == loose and 1.2 or 0.3)
  return entries
end

-- Returns the bounds of the regions that hold the entries from `first` to `last`, and the last
-- entry of the chunk that begins them.
local function regions(prefix, first, last)
  local top = '(' .. prefix .. PART_END
  local own = redis.call('ZREVRANGEBYLEX', packed, '(' .. prefix .. first .. PART_END,
    '[' .. prefix, 'LIMIT', '0', '1')[1]
  local following = redis.call('ZRANGEBYLEX', packed, '(' .. prefix .. last .. PART_END, top,
    'LIMIT', '0', '1')[1]
  work = work + 10
  return '[' .. (own and string.sub(own, 1, #prefix + ENTRY) or prefix),
    following and '(' .. string.sub(following, 1, #prefix + ENTRY) or top,
    own and string.sub(own, -ENTRY)
end

local function take_regions(prefix, from, to)
  return merged(take(packed, prefix, from, to), take(loose, prefix, from, to))
end

local function put(prefix, entries)
  local chunks = {}
  for last = CHUNK, #entries, CHUNK do
    chunks[#chunks + 1] = prefix .. table.concat(entries, '', last - CHUNK + 1, last)
  end
  add_members(packed, chunks)
  add_loose(prefix, entries, #chunks * CHUNK + 1)
end

local function repack_if_crowded(prefix, entry)
  local from, to, chunk_end = regions(prefix, entry, entry)
  if redis.call('ZLEXCOUNT', loose, from, to) < CHUNK then return end
  if chunk_end and redis.call('ZLEXCOUNT', loose, from, '(' .. prefix .. chunk_end) == 0 then
    return put(prefix, take(loose, prefix, from, to))
  end
  put(prefix, take_regions(prefix, from, to))
end

-- Merges a sorted run with its neighbours if it is dense among them, which leaves one remainder.
-- That covers live events from several writers, and imports in either direction.
local function merge_run(prefix, entries)
  local from, to, chunk_end = regions(prefix, entries[1], entries[#entries])
  if chunk_end and in_order(chunk_end, entries[1]) then from = '(' .. prefix .. chunk_end end
  local chunks = redis.call('ZLEXCOUNT', packed, from, to)
  if chunks > 1 + #entries / 4 or (chunks > 0 and work + chunks * CHUNK > OVERTIME) then
    return false
  end
  if #entries < CHUNK and #entries + redis.call('ZLEXCOUNT', loose, from, to) < CHUNK then
    add_loose(prefix, entries, 1)
  else
    local neighbours = chunks > 0 and take_regions(prefix, from, to) or take(loose, prefix, from, to)
    put(prefix, merged(neighbours, entries))
  end
  return true
end

local function insert_entries(prefix, entries)
  if #entries >= 8 and merge_run(prefix, entries) then return end
  add_loose(prefix, entries, 1)
  for i = 1, #entries do
    -- The nonce makes this a random one in eight.
    if string.byte(entries[i], ENTRY) % 8 == 0 then
      if work > OVERTIME then work = work + 30 else repack_if_crowded(prefix, entries[i]) end
    end
  end
end
