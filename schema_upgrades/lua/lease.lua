#!lua flags=allow-oom
-- Take, keep or give up the right to upgrade a namespace.
--
-- KEYS  lease
-- ARGV  the holder's token, milliseconds to hold it for (0 gives it up), 1 to take a free lease
--
-- Returns 1 if the lease was the holder's, or is now; otherwise 0.
local holder = redis.call('GET', KEYS[1])
if holder ~= ARGV[1] and (holder or ARGV[3] ~= '1') then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
