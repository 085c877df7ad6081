#!lua
-- Give a metric what another one had, besides raw events. Nothing that it has is replaced.
--
-- ARGV  now, a mark's name, its expected value, its new value, 1 if the metric counts as tracked,
--       field names, then three lists, each after its length: fields of the head with their
--       values, digests of once keys with their claims, and rollups
--
-- Returns {'stored'}; or, having written nothing, {'marked', the mark's value}.
--include receipt
--include fields
--include add_rollup
local now, mark, mark_expected, mark_new, tracked, fields = unpack(ARGV, 1, 6)
local metric = open_metric()
local value = redis.call('HGET', head, 'mark:' .. mark) or ''
if value ~= mark_expected then return {'marked', value} end

metric = metric or create_metric()
redis.call('HSET', head, 'mark:' .. mark, mark_new)
if tracked == '1' and metric.next == 0 then redis.call('HSET', head, 'next', PAGE, 'first', 1) end
list_fields(metric, fields)

local length_at = 7
local function each_in_next_list(width, adopt)
  local last = length_at + ARGV[length_at]
  for at = length_at + 1, last, width do adopt(ARGV[at], ARGV[at + 1]) end
  length_at = last + 1
end

each_in_next_list(2, function(field, setting) redis.call('HSETNX', head, field, setting) end)

each_in_next_list(2, function(digest, claim)
  local lapse = tonumber(string.sub(redis.call('HGET', once, digest) or '', 17)) or 0
  if lapse <= tonumber(now) then redis.call('HSET', once, digest, claim) end
end)

each_in_next_list(1, add_rollup)
return remember({'stored'})
