#!lua flags=allow-oom
-- Give a new store its format. A user who may only read leaves that to the first writer.
--
-- KEYS  format
-- ARGV  the format
redis.pcall('SET', KEYS[1], ARGV[1], 'NX')
