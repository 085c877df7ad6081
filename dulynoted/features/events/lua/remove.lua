#!lua flags=allow-oom
-- Remove raw events and exchange rollups in one step, so that each event is in exactly one place.
--
-- ARGV  the events' entries, sorted and in the form of a pocket at the root,
--       the headers of rollups to drop, end to end,
--       how many rollups to add, those rollups, then page edits as swap.lua has them
--
-- Returns the work done; or, having changed nothing, 'changed' if a page or rollup is not as it
-- was read, or 'held' if a reader has asked for the rollups to stay.
--include receipt
--include swap
--include tree
--include add_rollup
local HEADER = 32
local items, dropped, added = ARGV[1], ARGV[2], tonumber(ARGV[3])
local metric = open_metric()
if not metric then return 'changed' end

local function each_dropped(verb)
  local count = 0
  for at = 1, #dropped, HEADER do
    local header = string.sub(dropped, at, at + HEADER - 1)
    count = count + redis.call(verb, rollups, '[' .. header, '(' .. header .. PART_END)
  end
  return count
end

local folds = added > 0 or dropped ~= ''
if folds then
  local now = redis.call('TIME')
  if tonumber(redis.call('HGET', head, 'held') or 0) > now[1] + now[2] / 1e6 then return 'held' end
  if each_dropped('ZLEXCOUNT') < #dropped / HEADER then return 'changed' end
end
if not swap_pages(metric, 4 + added) then return 'changed' end
for i = 4 + added, #ARGV, 4 do work = work + 12 + ARGV[i + 1] / 150 end

if folds then
  each_dropped('ZREMRANGEBYLEX')
  redis.call('HINCRBY', head, 'folds', 1)
  for i = 4, 3 + added do add_rollup(ARGV[i]) end
end

local function without(entries, gone)
  local kept = {}
  for _, entry in ipairs(entries) do
    if gone[entry] then gone[entry] = nil else kept[#kept + 1] = entry end
  end
  return kept
end

local function set_of(entries)
  local set = {}
  for _, entry in ipairs(entries) do set[entry] = true end
  return set
end

local function remove_entries(prefix, entries)
  local from, to = regions(prefix, entries[1], entries[#entries])
  local gone = set_of(entries)
  if redis.call('ZLEXCOUNT', packed, from, to) <= 1 + #entries / 4 then
    put(prefix, without(take_regions(prefix, from, to), gone))
    return repack_if_crowded(prefix, entries[1])
  end
  for _, entry in ipairs(entries) do
    if gone[entry] and redis.call('ZREM', loose, prefix .. entry) == 0 then
      put(prefix, without(take_regions(prefix, regions(prefix, entry, entry)), gone))
      repack_if_crowded(prefix, entry)
    end
  end
end

local function is_empty(context)
  local from, to = '[' .. context .. CONTEXT_END, '(' .. context .. CONTEXT_END .. PART_END
  return redis.call('ZLEXCOUNT', packed, from, to) + redis.call('ZLEXCOUNT', loose, from, to) == 0
end

-- An emptied context is forgotten, since its name may be the very thing to erase.
local function unindex(context, entries)
  remove_entries(context .. CONTEXT_END, entries)
  local children, entries_of = by_child(context, entries)
  for _, child in ipairs(children) do
    local node = redis.call('HGET', nodes, child)
    if node == INDEXED then
      unindex(child, entries_of[child])
      if is_empty(child) then node = '' end
    else
      node = write_items(child, without(read_items(child, node), set_of(entries_of[child])))
      if node ~= '' then redis.call('HSET', nodes, child, node) end
    end
    if node == '' then
      redis.call('HDEL', nodes, child)
      redis.call('ZREM', listings, listing_of(context, child))
    end
  end
end

if items ~= '' then
  unindex('', read_items('', items))
  local first = tonumber(redis.call('HGET', head, 'first'))
  local stop = math.min(first + 500, math.floor(metric.next / PAGE))
  while first < stop and redis.call('HEXISTS', pages, first) == 0 do first = first + 1 end
  redis.call('HSET', head, 'first', first)
end
if is_empty('') and redis.call('ZCARD', rollups) == 1 then
  redis.call('ZREMRANGEBYLEX', listings, '[f', '(g')
  redis.call('HDEL', head, 'fields')
end
return remember(math.floor(work))
