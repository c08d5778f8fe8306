#!lua flags=no-writes
-- Returns the revision, and then the key and value of each parcel in a range, up to the limits.
local state, parcels, order = unpack(KEYS)
local from, to, limit = ARGV[1], ARGV[2], ARGV[3]
local bytes, keys_only = tonumber(ARGV[4]), ARGV[5] == '1'
local reply = { call('HGET', state, 'revision') or '' }
for at, key in ipairs(call('ZRANGEBYLEX', order, from, to, 'LIMIT', 0, limit)) do
  local value = not keys_only and call('HGET', parcels, key) or ''
  reply[2 * at], reply[2 * at + 1] = key, value
  bytes = bytes - #value
  if bytes <= 0 then
    break
  end
end
return reply
