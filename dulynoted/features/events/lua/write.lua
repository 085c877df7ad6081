#!lua
-- Store a batch of events: all of it, or none.
--
-- ARGV  now, entries, contexts, field names, once claims, when those lapse,
--       a mark's name ('' for none), its expected value, its new value, then the pages
--
--   entries      sorted, each: time (8), place in the batch (2), nonce (8), context number (2)
--   contexts     each ended by CONTEXT_END; field names by PART_END
--   once claims  each: digest of the key (16), time (8), nonce (8)
--   pages        compressed; or, for fewer than PAGE events, their lines as they are
--
-- Returns the work done; or, if there is upkeep to do, {'stored', work, 1 if the metric is new,
-- the cutoff if events expire, then a page that is ready to seal: its number and its bytes}; or,
-- having written nothing, {'claimed', digest, the first event's time and nonce, ...} or
-- {'marked', the mark's value}.
--include receipt
--include tree
--include fields
local now, batch, contexts, fields, claims, claims_lapse, mark, mark_expected, mark_new = unpack(ARGV, 1, 9)
local FIRST_PAGE = 10
local count = #batch / 20
local metric = open_metric()

local function is_live(claim)
  return claim and #claim > 16 and tonumber(string.sub(claim, 17)) > tonumber(now)
end

if mark ~= '' then
  local value = redis.call('HGET', head, 'mark:' .. mark) or ''
  if value ~= mark_expected then return {'marked', value} end
end
if claims ~= '' then
  local claimed = {'claimed'}
  for at = 1, #claims, 32 do
    local digest = string.sub(claims, at, at + 15)
    local claim = redis.call('HGET', once, digest)
    if is_live(claim) then claimed[#claimed + 1], claimed[#claimed + 2] = digest, string.sub(claim, 1, 16) end
  end
  if #claimed > 1 then return claimed end
end

metric = metric or create_metric()
if mark ~= '' then redis.call('HSET', head, 'mark:' .. mark, mark_new) end
if claims ~= '' then
  -- Looking at a few old claims for each new one keeps the lapsed ones a minority.
  local sample = redis.call('HRANDFIELD', once, 3 * #claims / 32, 'WITHVALUES')
  for i = 1, #sample, 2 do
    if sample[i] ~= '' and not is_live(sample[i + 1]) then redis.call('HDEL', once, sample[i]) end
  end
  for at = 1, #claims, 32 do
    redis.call('HSET', once, string.sub(claims, at, at + 15), string.sub(claims, at + 16, at + 31) .. claims_lapse)
  end
  work = work + #claims / 4
end
if count == 0 then return remember(0) end

local first, closed_number, closed_page = metric.next, nil, nil
local function close_tail(position)
  local page = redis.call('GET', tail)
  if string.find(page, '[^\n]') then  -- nothing would ever remove a page with no record left
    closed_number, closed_page = math.floor(position / PAGE), page
    redis.call('HSET', pages, closed_number, closed_page)
  end
  redis.call('SET', tail, '')
end

if first % PAGE > 0 and first % PAGE + count > PAGE then
  close_tail(first)
  first = first - first % PAGE + PAGE
end
local following = first + count
if count < PAGE then
  redis.call('APPEND', tail, ARGV[FIRST_PAGE])
  if following % PAGE == 0 then close_tail(first) end
else
  local numbered = {}
  for i = FIRST_PAGE, #ARGV do
    numbered[#numbered + 1], numbered[#numbered + 2] = string.format('%d', first / PAGE + i - FIRST_PAGE), ARGV[i]
  end
  redis.call('HSET', pages, unpack(numbered))
  following = math.ceil(following / PAGE) * PAGE
end
redis.call('HSET', head, 'next', string.format('%d', following))

if metric.watched then
  -- Standing queries find their windows by where each second's arrivals begin.
  local second = math.floor(now / 1e6)
  if second > tonumber(redis.call('HGET', head, 'arrived') or 0) then
    redis.call('HSET', head, 'arrived', second)
    redis.call('ZADD', listings, 0, 'a' .. struct.pack('>I6I6', second, first))
  end
end

list_fields(metric, fields)

local numbered, entries = {}, {}
for context in string.gmatch(contexts, '([^\254]*)\254') do numbered[#numbered + 1] = context end
local pack, unpack_at = struct.pack, struct.unpack
for i = 1, count do
  local time, place, nonce, number = unpack_at('>c8I2c8I2', batch, i * 20 - 19)
  local slot = (first + place) % PAGE
  local entry = pack('>c8I4Bc8', time, (first + place - slot) / PAGE, slot, nonce)
  entries[i], context_of[entry] = entry, numbered[number]
end
work = work + count
index('', entries)

work = math.floor(work)
local cutoff = (closed_page or count >= PAGE) and expired_before(metric, now) or ''
if not closed_page and cutoff == '' and metric.next > 0 then return remember(work) end
local reply = remember({'stored', work, metric.next == 0 and 1 or 0, cutoff})
reply[5], reply[6] = closed_number, closed_page
return reply
