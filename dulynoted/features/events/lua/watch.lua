#!lua
-- Start to follow a metric's arrivals. The metric need not have been tracked yet.
--
-- KEYS  the metric's, then readers
-- ARGV  the reader, the second that it is now
--
-- Returns the reader's second and position; one that was following already keeps its own.
--include receipt
--include readers
local metric = open_metric() or create_metric()
-- Any readers are from before the metric lost its head, and their positions mean nothing now.
if not metric.watched then redis.call('DEL', readers) end
redis.call('HSETNX', readers, ARGV[1], pack_place(tonumber(ARGV[2]), metric.next))
follow_slowest()
local second, position = struct.unpack('>I6I6', redis.call('HGET', readers, ARGV[1]))
return remember({second, position})
