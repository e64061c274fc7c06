-- Serial trials, of which each waits for the driver to see that the one before it has ended.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local POINTS, ROUNDS = 12, 3

local RECIPE = [==[return tm.recipe { params = { n = tm.range(1, %d) }, max_parallel = 1,
  run = ": {{n}}; sleep 1; echo value 1", metrics = { value = [[^value (\d+)]] } }]==]

local RUN = 'cd "$(mktemp -d -p "$0")" && exec "$1" run "$2"'

---@param bench Bench
return function(bench)
  if core.system.identity().uid ~= 0 or not fs.which("linux.uml") then
    return print("nfs-trials: not measured, since it needs root and `tools/provide guest`")
  end
  -- A guest has a /tmp of its own, so this case cannot use the cluster of the others.
  local dir = ("/var/tmp/tidemark-bench-nfs.%d"):format(core.system.identity().pid)
  local env = tables.merge(core.system.environment(), { CLUSTER_DIR = dir })
  local cluster, guest = fs.absolute("spec/support/cluster"), fs.absolute("spec/support/guest")
  local function call(...)
    bench.time({ ... }, { env = env })
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      call(cluster, "down")
    end,
  })
  call(cluster, "up")
  call(guest, "boot", "login")
  call("install", "--directory", "--mode=1777", dir .. "/disk")
  call("cp", "-R", bench.tidemark, fs.dirname(bench.tidemark) .. "/share", dir .. "/disk")
  assert(fs.write(dir .. "/disk/serial.lua", RECIPE:format(POINTS)))

  local function contender(name, on_host, folder, bar)
    local argv = tables.extend({ "env", "--chdir=" .. dir }, on_host)
    tables.extend(argv, { "-u", "alice", "sh", "-c", RUN, dir .. folder })
    tables.extend(argv, { dir .. "/disk/tidemark", dir .. "/disk/serial.lua" })
    return { name = name, argv = argv, env = env, verify = bench.passes(POINTS), bar = bar }
  end
  bench.compare(("%d serial trials of 1 s on Slurm"):format(POINTS), ROUNDS, {
    contender("on a local disk", { cluster, "exec" }, "/disk"),
    contender("on NFS, mounted by default", { guest, "exec", "login" }, "/nfs", 1.5),
  })
end
