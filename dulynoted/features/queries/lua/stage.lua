#!lua
-- Set aside chunks for a commit that would be too large for one call. They lapse if it never comes.
--
-- KEYS  state, output, this worker's staged chunks
-- ARGV  id, then chunks
--include receipt
--include output
local staged = KEYS[3]
local query = open_query(ARGV[1])
if not query then return 0 end
move_past(query, staged)
push(query, staged, 2)
redis.call('EXPIRE', staged, 600)
return remember(1)
