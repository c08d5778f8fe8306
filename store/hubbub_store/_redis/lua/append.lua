#!lua
-- Remembers ids and queues the rows of those that are new. Returns each group's repeats.
--
-- An id has one bucket at each level (see IdSet in keys.py), and goes to the first level that has
-- room. KEYS past the fourth are those buckets: `levels` of them for each id of each group. If the
-- ids could reach a further level, this writes nothing and returns how many levels it needs.
--
-- At its memory limit Redis refuses a script like this one before it starts, and never half-way.
-- Any other error, such as a key of the wrong type, makes it forget the group's ids again.
local KEYS = KEYS
local state, queue, counts, expiry = unpack(KEYS, 1, 4)
local levels, per_bucket, groups = cmsgpack.unpack(ARGV[1])
local sub, DIGITS = string.sub, 19
local held = hold(state)
local keys_used = 4
local added, added_to

-- The level for an id that follows `count` others, and how many ids fit up to that level.
local function level_after(count, first_digits)
  local level, room = 1, per_bucket * 10 ^ first_digits
  while count >= room do
    room = room + per_bucket * 10 ^ (first_digits + level)
    level = level + 1
  end
  return level, room
end

local function levels_needed()
  local needed, totals = 1, {}
  for _, group in ipairs(groups) do
    local name, first_digits, _, ids = unpack(group)
    totals[name] = (totals[name] or call('HGET', counts, name) or 0) + #ids / DIGITS
    needed = math.max(needed, (level_after(totals[name] - 1, first_digits)))
  end
  return needed
end

local function store(name, first_digits, expires, ids, head, rows)
  call('ZADD', expiry, 'GT', expires, name)
  local width = #rows / (#ids / DIGITS)
  local count = tonumber(call('HGET', counts, name) or 0)
  local level, room = level_after(count, first_digits)
  local repeats, new = {}, 0
  for last = DIGITS, #ids, DIGITS do
    if count + new >= room then
      level, room = level_after(count + new, first_digits)
    end
    local id, known = sub(ids, last - DIGITS + 1, last), false
    for earlier = 1, level - 1 do
      known = known or call('SISMEMBER', KEYS[keys_used + earlier], id) == 1
    end
    local bucket = KEYS[keys_used + level]
    keys_used = keys_used + levels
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

local needed = levels_needed()
if needed > levels then
  return needed
end
local results = {}
for at, group in ipairs(groups) do
  added, added_to = {}, {}
  local stored, result, queued = pcall(store, unpack(group))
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
