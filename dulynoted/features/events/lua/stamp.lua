#!lua flags=allow-oom
-- Give a metric a mark that it does not have yet. One with no keys stays so.
--
-- ARGV  the mark's name, its value
--include metric
if open_metric() then redis.call('HSETNX', head, 'mark:' .. ARGV[1], ARGV[2]) end
