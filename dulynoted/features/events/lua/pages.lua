#!lua flags=no-writes
-- Read pages, stopping early once they come to about two megabytes.
--
-- ARGV  page numbers
--
-- Returns nil for an untracked metric, or {first page, next position, pages}. A page that is gone
-- is nil.
--include metric
local metric = open_tracked()
if not metric then return nil end

local open_page = string.format('%d', metric.next / PAGE)
local found, size, at_once = {}, 0, 2
while #found < #ARGV and size < 2e6 do
  local first = #found + 1
  for _, page in ipairs(redis.call('HMGET', pages, unpack(ARGV, first, math.min(first + at_once - 1, #ARGV)))) do
    if ARGV[#found + 1] == open_page then page = redis.call('GET', tail) end
    found[#found + 1] = page
    size = size + (page and #page or 0)
  end
  if size < 2e5 then at_once = math.min(4 * at_once, 32) end
end
local first_page = tonumber(redis.call('HGET', head, 'first'))
return {first_page, metric.next, found}
