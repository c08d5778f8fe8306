#!lua flags=allow-oom
-- Writes cells and moves the cursor together, then trims the queue. It runs at the memory limit
-- too, since it is what frees memory. KEYS past the fourth are the hashes of `cells`.
local state, queue, aside, tallied = unpack(KEYS)
local revision, next_revision, cursor, uploads, unfit, cells = cmsgpack.unpack(ARGV[1])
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
for at = 5, #KEYS do
  call('HLEN', KEYS[at])
end

for at, values in ipairs(cells) do
  local hash = KEYS[4 + at]
  call('SADD', tallied, hash)
  for key, value in pairs(values) do
    if value == '' then
      call('HDEL', hash, key)
    else
      call('HSET', hash, key, value)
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
