#!lua
-- Stores the frozen cells that an app lacks. Returns what each of the keys now holds.
local apps, frozen = unpack(KEYS)
local cells = cmsgpack.unpack(ARGV[1])
local stored = {}
call('SADD', apps, frozen)
for at, cell in ipairs(cells) do
  call('HSETNX', frozen, cell[1], cell[2])
  stored[at] = call('HGET', frozen, cell[1])
end
return stored
