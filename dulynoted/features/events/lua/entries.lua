#!lua flags=no-writes
-- Read a stretch of a context's index, from one end of a range.
--
-- ARGV  now ('' to include expired events), context, from (included), to (excluded),
--       how many loose entries, how many chunks, 1 to start at the far end
--
-- Returns nil for an untracked metric, or {cutoff, decayed, folds, loose entries, chunks}; for a
-- context that lives in a pocket, {cutoff, decayed, folds, pocket, the context below it}.
-- Chunks may reach outside the range.
--include lookup
local metric = open_tracked()
if not metric then return nil end
local cutoff, context = expired_before(metric, ARGV[1]), ARGV[2]

local pocket, below = pocket_of(context)
if pocket then return {cutoff, metric.decayed, metric.folds, pocket, below} end

local prefix, start = context .. CONTEXT_END, unexpired(ARGV[3], cutoff)
local to = '(' .. prefix .. ARGV[4]
local function stretch(key, from, limit)
  if ARGV[7] == '1' then return redis.call('ZREVRANGEBYLEX', key, to, from, 'LIMIT', 0, limit) end
  return redis.call('ZRANGEBYLEX', key, from, to, 'LIMIT', 0, limit)
end

return {
  cutoff, metric.decayed, metric.folds,
  stretch(loose, '[' .. prefix .. start, ARGV[5]),
  stretch(packed, '[' .. (chunk_before(prefix, start) or prefix .. start), ARGV[6]),
}
