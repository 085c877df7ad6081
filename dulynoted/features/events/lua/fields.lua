-- Adds field names, each ended by PART_END, to those that the metric lists.
--include chunks
local function list_fields(metric, fields)
  if fields == '' or fields == metric.fields then return end
  redis.call('HSET', head, 'fields', fields)
  local members = {}
  for field in string.gmatch(fields, '([^\255]*)\255') do members[#members + 1] = 'f' .. field end
  add_members(listings, members)
end
