#!lua flags=no-writes
-- The members of these buckets, end to end.
local parts = {}
for at, bucket in ipairs(KEYS) do
  parts[at] = table.concat(call('SMEMBERS', bucket))
end
return table.concat(parts)
