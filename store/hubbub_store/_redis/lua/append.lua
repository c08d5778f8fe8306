#!lua
-- Remembers ids and queues the rows of those that are new. Returns each batch's repeats.
--
-- At its memory limit Redis refuses a script like this one before it starts, and never half-way.
-- Any other error, as while a slot is moving, makes it forget the batch's ids again.
local state, queue, counts, expiry = unpack(KEYS)
local buckets, per_bucket, batches = cmsgpack.unpack(ARGV[1])
local sub, DIGITS = string.sub, 19
local held = hold(state)
local added, added_to

local function store(name, first_digits, expires, ids, head, rows)
  call('ZADD', expiry, 'GT', expires, name)
  local prefix, width = buckets .. name .. ':', #rows / (#ids / DIGITS)
  local count = tonumber(call('HGET', counts, name) or 0)
  local digits, room = first_digits, per_bucket * 10 ^ first_digits
  local repeats, new = {}, 0
  for last = DIGITS, #ids, DIGITS do
    while count + new >= room do
      digits = digits + 1
      room = room + per_bucket * 10 ^ digits
    end
    local id, known = sub(ids, last - DIGITS + 1, last), false
    for fewer = first_digits, digits - 1 do
      known = known or call('SISMEMBER', prefix .. sub(id, -fewer), id) == 1
    end
    local bucket = prefix .. sub(id, -digits)
    if known or call('SADD', bucket, id) == 0 then
      repeats[#repeats + 1] = last / DIGITS - 1
    else
      new = new + 1
      added[new], added_to[new] = id, bucket
    end
  end
  -- A write even when all are repeats, so that a WAIT after it covers their first copies.
  call('HINCRBY', counts, name, new)
  if new == 0 or width == 0 then
    return repeats, 0
  end
  if #repeats > 0 then
    local kept, from = {}, 1
    for at, position in ipairs(repeats) do
      kept[at] = sub(rows, from, position * width)
      from = (position + 1) * width + 1
    end
    rows = table.concat(kept) .. sub(rows, from)
  end
  head = head .. struct.pack('>I4', new)
  if held then -- the backup may have passed these buckets already
    local fresh = table.concat(added)
    call('XADD', queue, '*', 'head', head, 'rows', rows, 'set', name, 'expires', expires, 'ids', fresh)
  else
    call('XADD', queue, '*', 'head', head, 'rows', rows)
  end
  return repeats, new
end

local results = {}
for at, batch in ipairs(batches) do
  added, added_to = {}, {}
  local stored, result, queued = pcall(store, unpack(batch))
  if not stored then
    for each, id in ipairs(added) do
      call('SREM', added_to[each], id)
    end
    return redis.error_reply(type(result) == 'table' and result.err or result)
  end
  call('HINCRBY', state, 'waiting', queued)
  results[at] = result
end
return results
