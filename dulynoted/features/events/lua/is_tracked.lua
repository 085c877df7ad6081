#!lua flags=no-writes
-- Say whether a listed metric has ever held an event. One that has lost its head counts.
--
-- KEYS  head, pages
local next_position = redis.call('HGET', KEYS[1], 'next')
if next_position then return next_position ~= '0' end
return redis.call('EXISTS', KEYS[2]) == 1
