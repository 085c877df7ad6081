#!lua flags=no-writes
-- Read what a client checks before its first call.
--
-- KEYS  format
--
-- Returns {the format or nil, the eviction policy or '' where the server hides it}.
local memory = redis.pcall('INFO', 'memory')
local eviction = type(memory) == 'string' and string.match(memory, 'maxmemory_policy:(%S+)')
return {redis.call('GET', KEYS[1]), eviction or ''}
