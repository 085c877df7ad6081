-- Replacing pages without overwriting anyone else's change.
--
-- An edit is four arguments: the page's number, the length and SHA-1 of the bytes that were read,
-- and their replacement ('' if no record is left). Lines that have been appended since are kept.
--include metric

-- Applies the edits in ARGV from `first` on and returns true, or returns false and changes nothing.
local function swap_pages(metric, first)
  local open_page, appended = string.format('%d', metric.next / PAGE), {}
  for i = first, #ARGV, 4 do
    local page = ARGV[i] == open_page and redis.call('GET', tail) or redis.call('HGET', pages, ARGV[i])
    local length = tonumber(ARGV[i + 1])
    if not page or redis.sha1hex(string.sub(page, 1, length)) ~= ARGV[i + 2] then return false end
    appended[i] = string.sub(page, length + 1)
  end
  for i = first, #ARGV, 4 do
    local page = ARGV[i + 3] .. appended[i]
    if ARGV[i] == open_page then
      redis.call('SET', tail, page)
    elseif string.find(page, '[^\n]') then
      redis.call('HSET', pages, ARGV[i], page)
    else
      redis.call('HDEL', pages, ARGV[i])
    end
  end
  return true
end
