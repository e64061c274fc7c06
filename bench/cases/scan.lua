local fs = require "tidemark.util.fs"

local MATCHES = 1000000
local PATTERN = "bandwidth: ([0-9.]+) GB/s"

---200 MB in lines of 100 bytes, every second of which holds the metric. Its mean is 149.95.
local function write_log(path)
  local lines = {}
  for index = 0, 999 do
    local rank = ("[rank %03d] "):format(index % 128)
    local result = ("finished, latency 12.5 us, bandwidth: %.1f GB/s"):format(100 + index / 10)
    lines[index + 1] = ("%-99s\n%-99s\n"):format(
      rank .. "posted 16 transfers, waiting",
      rank .. result
    )
  end
  local block = table.concat(lines)
  for _ = 1, MATCHES // #lines do
    assert(fs.write(path, block, { append = true }))
  end
end

---@param bench Bench
return function(bench)
  local log = bench.folder() .. "/big.log"
  write_log(log)
  local recipe =
    [[return { run = "true", metrics = { b = { match = %q, file = %q, reduce = "mean" } } }]]
  local run = { bench.tidemark, "run", bench.file("scan.lua", recipe:format(PATTERN, log)) }
  table.move({ "--backend=local", "--format=csv" }, 1, 2, #run + 1, run)
  bench.compare("A metric with a million matches in a 200 MB log", 7, {
    { name = "grep -cE", argv = { "grep", "-cE", PATTERN, log }, verify = bench.prints(MATCHES) },
    {
      name = "tidemark run",
      argv = run,
      bar = 1,
      verify = function(stdout)
        return math.abs(tonumber(stdout:match(",b,([^,]+)")) - 149.95) < 1e-9
      end,
    },
    table.unpack(bench.peers.scan(bench, log, PATTERN)),
  })
  local _, result = bench.time(run, { cwd = bench.folder() })
  local peak = result.peak_memory_bytes
  print(
    peak and ("  its peak of memory: %.1f MB"):format(peak / 1e6)
      or "  its memory is too small to see"
  )
end
