#!lua flags=allow-oom
-- Holds a store without plans for a restore.
local meta, plans = unpack(KEYS)
local token, seconds = unpack(ARGV)
if call('LLEN', plans) > 0 then
  return 'in use'
end
local restorer, held_until = unpack(call('HMGET', meta, 'restorer', 'restorer_until'))
if restorer and restorer ~= token and tonumber(held_until) > now() then
  return 'claimed'
end
call('HSET', meta, 'restorer', token, 'restorer_until', now() + seconds)
return 'held'
