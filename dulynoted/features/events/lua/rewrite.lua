#!lua
-- Seal a page, or store an edited record.
--
-- ARGV  field names, then page edits, as swap.lua has them
--
-- Returns 1, or 0 if a page has changed since it was read.
--include receipt
--include swap
--include fields
local metric = open_metric()
if not (metric and swap_pages(metric, 2)) then return 0 end
list_fields(metric, ARGV[1])
return remember(1)
