-- Makes a script safe to send again. Include it first, and end with `return remember(reply)`
-- on every path that wrote something.
--
-- The transport adds one key and two arguments after the script's own, and they are taken off
-- here: the writer's receipt, its call number, and how many milliseconds to keep the receipt.
local receipt = table.remove(KEYS)
local receipt_ms, call_number = table.remove(ARGV), tonumber(table.remove(ARGV))

local last_call = redis.call('GET', receipt)
if last_call then
  local last_number, last_reply = cmsgpack.unpack(last_call)
  if last_number >= call_number then
    -- Being a write, this also gives a following WAIT something to wait for.
    redis.call('PEXPIRE', receipt, receipt_ms)
    return last_reply
  end
end

local function remember(reply)
  redis.call('SET', receipt, cmsgpack.pack(call_number, reply), 'PX', receipt_ms)
  return reply
end
