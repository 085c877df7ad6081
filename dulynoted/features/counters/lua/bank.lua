-- What the counters' scripts share.
--
-- KEYS[1]  hash: label -> 'EXPIRY INTERVAL ZONE'. A leading '!' says that the label has values
--          which never expire, so that their loss is noticed.
-- KEYS[n]  a label's values. Sorted set: the score is an interval's end, and the member is
--          MessagePack of its start, then the value, min, max and delta as two limbs each.
--
-- Times are the client's, in seconds. A number is high × 10^15 + low, where 0 <= low < 10^15.
local bank = KEYS[1]

-- Returns the label's settings, or nil if it has none; and whether it must have values.
local function settings_of(label)
  local stored = redis.call('HGET', bank, label)
  if not stored then return nil, false end
  if string.byte(stored) == 33 then return string.sub(stored, 2), true end
  return stored, false
end

local function is_damaged(key, settings, has_values)
  if settings and not has_values then return false end
  return (redis.call('EXISTS', key) == 1) ~= has_values
end

local function expiry_of(settings)
  return tonumber(string.match(settings, '^%d+'))
end

-- An interval has expired if it ends at or before this.
local function cutoff_of(settings, now)
  local expiry = expiry_of(settings)
  return expiry > 0 and now - expiry or -math.huge
end

-- Frees up to `most` expired intervals, and returns whether more are left.
local function reclaim(key, settings, now, most)
  local expired = redis.call('ZCOUNT', key, '-inf', cutoff_of(settings, now))
  if expired > 0 then redis.call('ZREMRANGEBYRANK', key, 0, math.min(expired, most) - 1) end
  return expired > most
end

-- Stores the settings, and makes the values' key last as long as its newest interval.
local function register(label, key, settings, now)
  local expiry, newest = expiry_of(settings), redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]
  redis.call('HSET', bank, label, (newest and expiry == 0 and '!' or '') .. settings)
  if expiry == 0 then
    redis.call('PERSIST', key)
  elseif newest and newest + expiry > now then
    redis.call('EXPIRE', key, newest + expiry - now)
  elseif newest then
    redis.call('UNLINK', key)
  end
end
