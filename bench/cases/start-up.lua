---@param bench Bench
return function(bench)
  -- A version manager's shim would make the floor slower than Python is.
  local _, found = bench.time({ "python3", "-c", "import sys; print(sys.executable, end='')" })
  local python = require("tidemark.util.fs").which("/usr/bin/python3") or found.stdout
  bench.compare("Planning one point", 50, {
    { name = "python3 -c pass", argv = { python, "-c", "pass" } },
    { name = "tidemark plan", argv = { bench.tidemark, "plan", bench.sweep(1) }, bar = 1 },
    table.unpack(bench.peers.start_up(bench)),
  })
end
