#!lua flags=no-writes
-- Read rollups that may overlap a range, stopping early once they come to about a megabyte.
--
-- ARGV  now ('' to include expired ones), start, end, the header to resume after ('' for none),
--       1 to return whole rollups, 1 to leave out those that start before the range
--
-- Returns nil for an untracked metric, or {cutoff, decayed, folds, 1 if there may be more, then
-- for each: the rollup or just its header, and its size}.
--include metric
local HEADER = 32
local metric = open_tracked()
if not metric then return nil end
local cutoff = expired_before(metric, ARGV[1])

local from = '(' .. ARGV[4] .. PART_END
if ARGV[4] == '' then
  local reach = tonumber(redis.call('HGET', head, 'widest') or 0)
  local earliest = struct.pack('>I4I4', struct.unpack('>I4', ARGV[2]) - reach, 0)
  from = '[' .. unexpired(ARGV[6] == '1' and ARGV[2] or earliest, cutoff)
end

local reply, size = {cutoff, metric.decayed, metric.folds, 1}, 0
while size < 1e6 do
  local members = redis.call('ZRANGEBYLEX', rollups, from, '(' .. ARGV[3], 'LIMIT', 0, 8)
  for _, member in ipairs(members) do
    reply[#reply + 1], reply[#reply + 2] = ARGV[5] == '1' and member or string.sub(member, 1, HEADER), #member
    size = size + #member + 500
  end
  if #members < 8 then
    reply[4] = 0
    break
  end
  from = '(' .. string.sub(members[8], 1, HEADER) .. PART_END
end
return reply
