#!lua flags=no-writes
-- Returns the revision, the uploads waiting, the time, and then the position, head and rows of
-- each entry past the cursor, up to the limits.
local state, queue = unpack(KEYS)
local bytes, entries = tonumber(ARGV[1]), tonumber(ARGV[2])
local revision, cursor, waiting = unpack(call('HMGET', state, 'revision', 'cursor', 'waiting'))
local reply, size = { revision or '', waiting or 0, tostring(now()) }, 3
cursor = cursor or '0-0'
while bytes > 0 and entries > 0 do
  local found = call('XRANGE', queue, '(' .. cursor, '+', 'COUNT', math.min(entries, 32))
  if #found == 0 then
    break
  end
  for _, entry in ipairs(found) do
    local rows = entry[2][4] or ''
    cursor, bytes, entries = entry[1], bytes - #rows, entries - 1
    reply[size + 1], reply[size + 2], reply[size + 3] = cursor, entry[2][2], rows
    size = size + 3
    if bytes <= 0 then
      break
    end
  end
end
return reply
