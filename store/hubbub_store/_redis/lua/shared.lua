-- Put at the top of every script.
local call = redis.call

local function now()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

-- 'frozen' or 'kept' while a backup holds the shard (see hold.lua), else false.
local function hold(state)
  local held = call('HMGET', state, 'hold', 'hold_until')
  return held[1] and tonumber(held[2]) > now() and held[1]
end

-- Delete the entries up to and including the cursor.
local function trim(queue, cursor)
  call('XTRIM', queue, 'MINID', cursor)
  call('XDEL', queue, cursor)
end
