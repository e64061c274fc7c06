-- A report of 10,000 trials that really ran, each a point of its own with four metrics: the most
-- rows that so many trials make without a series.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local stats = require "tidemark.util.stats"

local TRIALS, ROUNDS, MOST_BYTES = 10000, 5, 5000000

local RECIPE = [==[
local function metric(name)
  return { match = name .. [[ (\S+)]], unit = "GB/s", better = "higher" }
end
return tm.recipe {
  params = { n = tm.range(1, 500), threads = tm.range(1, 10), mode = { "read", "write" } },
  run = "echo a 1.$RANDOM b 2.$RANDOM c 3.$RANDOM d 4.$RANDOM",
  metrics = { copy = metric "a", scale = metric "b", add = metric "c", triad = metric "d" },
}]==]

-- Each ends with a layout, which reading a height forces.
local ACTIONS = {
  { "opening", "performance.getEntriesByType('navigation')[0].domComplete" },
  { "sorting", "timed(() => [...document.querySelectorAll('#results th button')][6].click())" },
  { "filtering", "timed(() => filter('write threads=3'))" },
}

local HELPERS = [[
window.timed = (action) => {
  const began = performance.now();
  action();
  return document.body.offsetHeight && performance.now() - began;
};
window.filter = (words) => {
  const input = document.querySelector("#results input");
  input.value = words;
  input.dispatchEvent(new Event("input"));
};
undefined]]

local COUNT = { ask = "document.querySelector('#results .count').textContent" }

---@return table<string, number[]> milliseconds  by action
local function use_in_browser(bench, page, expected)
  local steps, times = {}, {}
  for _ = 1, ROUNDS do
    table.insert(steps, { open = page })
    table.insert(steps, { ask = HELPERS })
    for _, action in ipairs(ACTIONS) do
      table.insert(steps, { name = action[1], ask = action[2] })
    end
  end
  table.insert(steps, COUNT)
  local argv = { "/usr/bin/python3", "spec/support/browser.py" }
  local _, result = bench.time(argv, { stdin = core.json.encode(steps) })
  local answers = core.json.decode(result.stdout).answers
  assert(answers[#steps]:find(expected, 1, true), answers[#steps])
  for index, step in ipairs(steps) do
    if step.name then
      times[step.name] = times[step.name] or {}
      table.insert(times[step.name], answers[index])
    end
  end
  return times
end

---@param bench Bench
return function(bench)
  local run, pages = bench.folder(), bench.folder()
  local recipe = bench.file("large.lua", RECIPE)
  bench.time({ bench.tidemark, "run", recipe, "--backend=local", "-j2", "--dir", run })
  local large, small = pages .. "/large.html", pages .. "/small.html"
  bench.compare("A report of 10,000 trials", 5, {
    {
      name = "results as a table",
      argv = { bench.tidemark, "results", run },
      verify = bench.passes(TRIALS),
    },
    { name = "the HTML page", argv = { bench.tidemark, "report", run, "-o", large } },
  })
  local page = assert(fs.read(large))
  assert(page:find("All 10000 trials passed", 1, true) and not page:find("holds only the first"))
  print(("  %-28s %8.2f MB  (bar: %g MB)"):format("its size", #page / 1e6, MOST_BYTES / 1e6))

  bench.time({ bench.tidemark, "report", run, "--only", "n <= 5", "-o", small })
  local floor = use_in_browser(bench, small, "5 of 100 rows match")
  local times = use_in_browser(bench, large, "500 of 10000 rows match")
  print(("That page in Chromium, beside one of 100 trials (median of %d)"):format(ROUNDS))
  for _, action in ipairs(ACTIONS) do
    local taken, least = stats.median(times[action[1]]), stats.median(floor[action[1]])
    print(("  %-28s %8.3f s %6.2f x"):format(action[1], taken / 1000, taken / least))
  end
end
