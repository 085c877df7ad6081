-- Stops the script and raises the named class of core/errors.py in the client, which puts the
-- name of the first key's owner before the message. Nothing rolls back, so refuse before writing.
local function refuse(error_class, message)
  error({err = 'DULYNOTED ' .. error_class .. ' ' .. message})
end
