-- wrk script for benchmarks/intake.py: posts bodies from a file, with fresh random ids each time.
-- Arguments: the file, uploads in a body, the offset of the id in an upload, a seed.
-- The file holds uploads, each after one byte that gives its length.
local ffi = require("ffi")
local requests, turn = {}, 0

function init(args)
  local data = assert(io.open(args[1], "rb")):read("*a")
  local per_body, id_offset = tonumber(args[2]), tonumber(args[3])
  math.randomseed(tonumber(args[4]))
  local at = 1
  while at <= #data do
    local uploads, offsets, length = {}, {}, 0
    for i = 1, per_body do
      local size = data:byte(at)
      uploads[i], offsets[i] = data:sub(at + 1, at + size), length + id_offset
      at, length = at + 1 + size, length + size
    end
    local text = wrk.format("POST", "/v1/reports", nil, table.concat(uploads))
    local buffer = ffi.new("uint8_t[?]", #text)
    ffi.copy(buffer, text, #text)
    local ids = {}
    for i, offset in ipairs(offsets) do
      ids[i] = ffi.cast("uint32_t*", buffer + #text - length + offset)
    end
    requests[#requests + 1] = { buffer = buffer, length = #text, ids = ids }
  end
end

function request()
  turn = turn % #requests + 1
  local next_request = requests[turn]
  for _, id in ipairs(next_request.ids) do
    for word = 0, 3 do
      id[word] = math.random(0, 0xffffffff)
    end
  end
  return ffi.string(next_request.buffer, next_request.length)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d", summary.requests, summary.duration,
    errors.connect + errors.read + errors.write + errors.status, latency:percentile(99)))
end
