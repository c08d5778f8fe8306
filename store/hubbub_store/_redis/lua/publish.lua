#!lua flags=allow-oom
-- Adds plans, given as digest and lock, if the store has `known` and its restorer, if any, has
-- this token.
-- Returns how many were new, or -1 if the restorer is another.
local meta, plans, locks = unpack(KEYS)
local token, known = ARGV[1], tonumber(ARGV[2])
if (call('HGET', meta, 'restorer') or '') ~= token then
  return -1
end
if call('LLEN', plans) ~= known then
  return 0
end
local new = 0
for at = 3, #ARGV, 2 do
  if call('HSETNX', locks, ARGV[at], ARGV[at + 1]) == 1 then
    call('RPUSH', plans, ARGV[at])
    new = new + 1
  end
end
call('HDEL', meta, 'restorer', 'restorer_until')
return new
