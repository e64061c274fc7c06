-- `history` over a year of nightly runs with 1,000 series, beside awk reading the same values.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local nightly_runs = dofile("spec/support/nightly_runs.lua")
local quote = require("tidemark.core").template.quote

local NIGHTS, SERIES, HOSTS, STEP_NIGHT = 365, 1000, 64, 300

local SWEEP = [[return tm.recipe { name = "sweep", params = { n = tm.range(1, 1000) },
  run = ": {{n}}; echo 100", metrics = { rate = { match = "(.+)", better = "higher" } } }]]

local SUITE = [[local suite = { name = "tests" }
for n = 1, 200 do
  local metrics = {}
  for _, name in ipairs({ "copy", "scale", "add", "triad", "rate" }) do
    metrics[name] = { match = "(.+)", unit = "GB/s", better = "higher" }
  end
  local recipe = { params = { n = n }, run = "echo {{n}}", metrics = metrics }
  suite[n] = { id = "test" .. n, recipe = recipe }
end
return tm.suite(suite)]]

---Every trial lands on a random host, and ten series lose 12% on one night.
---@return string home, string csv
local function write_year(bench, recipe)
  local template, home, csv = bench.folder(), bench.folder(), bench.folder() .. "/values.csv"
  local file = bench.file("recipe.lua", recipe)
  bench.time({ bench.tidemark, "run", file, "--backend=local", "--dir", template })
  local write = nightly_runs.writer(template)
  math.randomseed(1)
  for night = 1, NIGHTS do
    local lines = {}
    write(home, night, function(detail, point)
      local host = "n" .. math.random(HOSTS)
      detail.hosts, detail.hardware[1].host = { host }, host
      for _, metric in ipairs(detail.metrics) do
        local is_slow = night >= STEP_NIGHT and point.params.n <= 10 and metric.name == "rate"
        metric.value = (is_slow and 88 or 100) * nightly_runs.noise(0.02)
        lines[#lines + 1] = ("%d,%s,%s,%.6g\n"):format(night, point.id, metric.name, metric.value)
      end
    end)
    assert(fs.write(csv, table.concat(lines), { append = true }))
  end
  return home, csv
end

---@param bench Bench
return function(bench)
  for _, case in ipairs({ { "1,000 points", SWEEP }, { "200 tests with 5 metrics", SUITE } }) do
    local home, csv = write_year(bench, case[2])
    -- The executable is not a word of its own, so a base that lacks the command is not measured.
    local command = quote(bench.tidemark) .. ' history "$0" --format=json; test $? = 1'
    local history = { "sh", "-c", command, home }
    local first = bench.time(history)
    local sum = "{ sum += $4 } END { print NR }"
    bench.compare("The history of a year, of " .. case[1], 9, {
      {
        name = "awk summing the values",
        argv = { "awk", "-F,", sum, csv },
        verify = bench.prints(NIGHTS * SERIES),
      },
      {
        name = "tidemark history",
        argv = history,
        bar = 3,
        verify = function(stdout)
          local found = json.decode(stdout)
          return found.series == SERIES and found.runs == NIGHTS and #found.changes >= 10
        end,
      },
    })
    print(("  the first time, which makes the summaries: %.1f s"):format(first))
  end
end
