-- Give a new store its format. A user who may only read leaves that to the first writer.
--
-- It has no shebang, because a replica would refuse it before it could fail quietly.
--
-- KEYS  format
-- ARGV  the format
redis.pcall('SET', KEYS[1], ARGV[1], 'NX')
