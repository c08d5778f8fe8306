#!lua flags=allow-oom
-- Runs a few small commands together, even at the memory limit. Returns the last one's reply.
local reply
for _, command in ipairs(cmsgpack.unpack(ARGV[1])) do
  reply = call(unpack(command))
end
return reply
