-- Walking down the tree of contexts.
--
-- A context with few events keeps them all, its descendants' too, in a *pocket*: one value in
-- `nodes`, made of `entry, the context below this one, CONTEXT_END` for each. Past POCKET bytes
-- it becomes INDEXED: its entries move to chunks, and its children get pockets of their own.
--include chunks
local POCKET = 4096

local context_of = {}  -- by entry
local NONE = {}

-- Returns the entries in `items`, which has the form of a pocket at `context`.
local function read_items(context, items)
  local entries, at = {}, 1
  while at <= #items do
    local entry, stop = string.sub(items, at, at + ENTRY - 1), string.find(items, CONTEXT_END, at + ENTRY, true)
    entries[#entries + 1] = entry
    context_of[entry] = context .. string.sub(items, at + ENTRY, stop - 1)
    at = stop + 1
  end
  work = work + #entries
  return entries
end

local function write_items(context, entries)
  local items = {}
  for i, entry in ipairs(entries) do
    items[i] = entry .. string.sub(context_of[entry], #context + 1) .. CONTEXT_END
  end
  return table.concat(items)
end

-- Returns the children of `context` that `entries` fall under, and the entries of each.
local function by_child(context, entries)
  if #entries == 1 and context_of[entries[1]] == context then return NONE end
  local children, entries_of, group_of = {}, {}, {[context] = {}}
  for i = 1, #entries do
    local entry = entries[i]
    local own = context_of[entry]
    local group = group_of[own]
    if not group then
      local child = string.sub(own, 1, (string.find(own, PART_END, #context + 1, true)))
      if not entries_of[child] then children[#children + 1], entries_of[child] = child, {} end
      group = entries_of[child]
      group_of[own] = group
    end
    group[#group + 1] = entry
  end
  work = work + #entries * (0.3 + #context / 150) + #children * 5
  return children, entries_of
end

local function listing_of(context, child)
  return 'c' .. context .. CONTEXT_END .. string.sub(child, #context + 1)
end

-- Adds sorted entries to an indexed context, and to those below it.
local function index(context, entries)
  insert_entries(context .. CONTEXT_END, entries)
  local children, entries_of = by_child(context, entries)
  if #children == 0 then return end
  local changes, new = {}, {}
  for i, node in ipairs(redis.call('HMGET', nodes, unpack(children))) do
    local child = children[i]
    if node == INDEXED then
      index(child, entries_of[child])
    else
      if not node then new[#new + 1] = listing_of(context, child) end
      local pocket = (node or '') .. write_items(child, entries_of[child])
      if #pocket > POCKET and node and work > OVERTIME and #pocket < 2 * POCKET then
        -- Contexts that are written in turn all fill at once, so the rest wait for a later write.
        work = work + #node / 5
      elseif #pocket > POCKET then
        local held = read_items(child, node or '')
        table.sort(held, in_order)
        work = work + #held * 4
        index(child, merged(held, entries_of[child]))
        pocket = INDEXED
      end
      changes[#changes + 1], changes[#changes + 2] = child, pocket
      work = work + #pocket / 400
    end
  end
  for first = 1, #changes, 2000 do
    redis.call('HSET', nodes, unpack(changes, first, math.min(first + 1999, #changes)))
  end
  if #new > 0 then add_members(listings, new) end
end
