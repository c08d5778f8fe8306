#!lua flags=allow-oom
-- Moves a few of the entries set aside, up to the position ARGV[1], back to the queue. Returns how
-- many, or -1 while a backup holds the shard, which would copy them twice.
local state, queue, aside = unpack(KEYS)
if hold(state) then
  return -1
end
local found = call('XRANGE', aside, '-', ARGV[1], 'COUNT', 32)
for _, entry in ipairs(found) do
  local head = entry[2][2]
  call('XADD', queue, '*', unpack(entry[2]))
  call('HINCRBY', state, 'waiting', #head == 28 and struct.unpack('>I4', head, 25) or 0)
  call('XDEL', aside, entry[1])
end
return #found
