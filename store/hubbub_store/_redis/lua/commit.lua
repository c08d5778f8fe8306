#!lua flags=allow-oom
-- Writes cells and parcels and moves the cursor together, then trims the queue. It runs at the
-- memory limit too, since it is what frees memory. KEYS past the fifth are the hashes of `cells`,
-- and then the hash and the sorted set of each of `parcels`.
local state, queue, aside, tallied, parcelled = unpack(KEYS, 1, 5)
local revision, next_revision, cursor, uploads, unfit, cells, parcels = cmsgpack.unpack(ARGV[1])
local held = hold(state)
if held == 'frozen' or (call('HGET', state, 'revision') or '') ~= revision then
  return 0
end
-- A failover can lose entries after they were taken. Their ids are lost too, and may come again.
if cursor ~= '' and #call('XRANGE', queue, cursor, cursor) == 0 then
  return 0
end
-- Redis undoes nothing, so a key of the wrong type has to fail before the first write.
call('XLEN', aside)
call('SCARD', tallied)
call('SCARD', parcelled)
for at = 1, #KEYS - 5 do
  local sorted = at > #cells and (at - #cells) % 2 == 0
  call(sorted and 'ZCARD' or 'HLEN', KEYS[5 + at])
end

for at, values in ipairs(cells) do
  local hash = KEYS[5 + at]
  call('SADD', tallied, hash)
  for key, value in pairs(values) do
    if value == '' then
      call('HDEL', hash, key)
    else
      call('HSET', hash, key, value)
    end
  end
end
for at, values in ipairs(parcels) do
  local hash, order = KEYS[4 + #cells + 2 * at], KEYS[5 + #cells + 2 * at]
  call('SADD', parcelled, hash)
  for key, value in pairs(values) do
    if value == '' then
      call('HDEL', hash, key)
      call('ZREM', order, key)
    else
      call('HSET', hash, key, value)
      call('ZADD', order, 0, key)
    end
  end
end
call('HSET', state, 'revision', next_revision)
if cursor ~= '' then
  call('HSET', state, 'cursor', cursor)
  call('HINCRBY', state, 'waiting', 0 - uploads)
  for _, position in ipairs(unfit) do
    call('XADD', aside, '*', unpack(call('XRANGE', queue, position, position)[1][2]))
  end
  if not held then
    trim(queue, cursor)
  end
end
return 1
