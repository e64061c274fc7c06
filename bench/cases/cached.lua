-- The download's source is removed after the first run, so a second fetch would fail.
local fs = require "tidemark.util.fs"

local MEBIBYTES = 256

local RECIPE = [[return { run = "true", datasets = {
  downloaded = { url = "file://%s", sha256 = %q },
  kept = { path = %q, stage = "keep" },
} }]]

---@param bench Bench
return function(bench)
  local dir = bench.folder()
  local source, kept = dir .. "/source", dir .. "/kept"
  for _, path in ipairs({ source, kept }) do
    bench.time({ "dd", "if=/dev/urandom", "of=" .. path, "bs=1M", "count=" .. MEBIBYTES })
  end
  local _, summed = bench.time({ "sha256sum", source })
  local site = bench.file("site.lua", ("return { cache = %q, scratch = %q }"):format(dir, dir))
  local function run(name, recipe)
    local path = bench.file(name, recipe)
    return { bench.tidemark, "run", path, "--backend=local", "--site", site }
  end
  local with_datasets =
    run("with_datasets.lua", RECIPE:format(source, summed.stdout:sub(1, 64), kept))
  local first = bench.time(with_datasets, { cwd = bench.folder() })
  assert(os.remove(source) and fs.kind(kept))
  bench.compare("A second run with two cached datasets of 256 MiB", 25, {
    { name = "sha256sum of one of them", argv = { "sha256sum", kept } },
    { name = "tidemark run", argv = with_datasets, verify = bench.passes(1) },
    { name = "the same without datasets", argv = run("bare.lua", 'return { run = "true" }') },
  })
  print(("  the first run took %.1f s"):format(first))
end
