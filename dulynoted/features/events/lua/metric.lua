-- A metric's keys and head. Every script that includes this takes the same nine keys.
--
-- All nine exist or none does: each holds a placeholder, so that a lost one is noticed.
--include refuse
local head, tail, pages, loose, packed, nodes, listings, rollups, once = unpack(KEYS)

local FORMAT = '1'
local PAGE = 32             -- records in a page
local CHUNK = 32            -- entries in a chunk
local ENTRY = 21            -- bytes in an entry: time (8), page (4), slot (1), nonce (8)
local PART_END, CONTEXT_END = '\255', '\254'
local INDEXED = '*'         -- in `nodes`, a context that has outgrown its pocket

-- Returns the head, or nil if the metric has no keys.
local function open_metric()
  local present = redis.call('EXISTS', unpack(KEYS))
  if present == 0 then return nil end
  if present < #KEYS then
    refuse('StoreError', 'has lost some of its keys, by eviction or deletion, so its answers ' ..
      'would be wrong. Clear it with delete(everything=True), then restore a backup.')
  end
  local found = redis.call('HMGET', head, 'format', 'next', 'expire', 'decayed', 'folds', 'watched',
    'fields')
  if found[1] ~= FORMAT then
    refuse('UpgradeError', 'is in a format that this release cannot read. Install a newer one.')
  end
  return {
    next = tonumber(found[2]),    -- the next record's position: page * PAGE + slot
    expire = tonumber(found[3]),  -- the greatest age, in microseconds
    decayed = found[4] or '',     -- the time by which every rollup has ended
    folds = tonumber(found[5]),   -- how often rollups have changed
    watched = found[6],           -- the first position that a standing query has yet to read
    fields = found[7],            -- the names that were last listed, which most writes repeat
  }
end

-- Returns the head, or nil if no event was ever stored.
local function open_tracked()
  local metric = open_metric()
  return metric and metric.next > 0 and metric or nil
end

local function create_metric()
  redis.call('HSET', head, 'format', FORMAT, 'next', 0, 'first', 0, 'folds', 0)
  redis.call('SET', tail, '')
  redis.call('HSET', nodes, '', INDEXED)
  for _, key in ipairs({pages, once}) do redis.call('HSET', key, '', '') end
  for _, key in ipairs({loose, packed, listings, rollups}) do redis.call('ZADD', key, 0, '') end
  return open_metric()
end

-- Returns the encoded time before which events have expired, or '' if none has.
local function expired_before(metric, now)
  if not metric.expire or now == '' then return '' end
  local cutoff = tonumber(now) - metric.expire
  return struct.pack('>I4I4', math.floor(cutoff / 2^32) + 2^31, cutoff % 2^32)
end

-- Lua's own `<` follows the locale, and a number holds only 53 bits, so times compare in halves.
local function earlier(a, b)
  local a_high, a_low = struct.unpack('>I4I4', a)
  local b_high, b_low = struct.unpack('>I4I4', b)
  return a_high < b_high or (a_high == b_high and a_low < b_low)
end

-- Returns `bound`, a time or an entry, moved up to `cutoff` if it lies in expired time.
local function unexpired(bound, cutoff)
  return cutoff ~= '' and earlier(bound, cutoff) and cutoff or bound
end
