#!lua flags=allow-oom
-- Marks the store with the format ARGV[1], unless it has a later one. Returns the store's format.
local meta, format = KEYS[1], ARGV[1]
local found = call('HGET', meta, 'format')
if not found or tonumber(found) < tonumber(format) then
  call('HSET', meta, 'format', format)
  return format
end
return found
