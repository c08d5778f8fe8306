#!lua flags=allow-oom
-- A backup's hold on a shard, which runs out unless it is renewed. While it is 'frozen' nothing
-- is committed. While it is 'kept', tallying goes on but the queue is not trimmed.
-- Returns the cursor, or false if the hold is not this token's to change.
local state, queue = unpack(KEYS)
local token, step, seconds = unpack(ARGV)
local holder = hold(state) and call('HGET', state, 'holder')
if holder ~= token and (holder or (step ~= 'begin' and step ~= 'end')) then
  return false
end
local cursor = call('HGET', state, 'cursor')
if step == 'end' then
  call('HDEL', state, 'hold', 'hold_until', 'holder')
  if cursor then
    trim(queue, cursor)
  end
else
  local stage = step == 'begin' and 'frozen' or step
  call('HSET', state, 'hold', stage, 'hold_until', now() + seconds, 'holder', token)
end
return cursor or '0-0'
