-- Running a year of nights would take hours, so one real run is copied for each night, with its
-- time, hosts and values rewritten.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

-- 1 March 2026, 02:00 UTC.
M.FIRST = 1772330400

local JOURNALS = { "/drivers/0001/journal.jsonl", "/drivers/0002/journal.jsonl" }

local function save(path, content)
  assert(fs.make_dirs(fs.dirname(path)))
  assert(fs.write(path, content))
end

-- Returns a function that writes night N of the run in `template` into `home`, and gives its path.
-- `edit(detail, point, verdict)` changes the measurements of one trial. `fields` go into run.json.
function M.writer(template)
  local plan_text, declared = assert(fs.read(template .. "/plan.json")), {}
  local points, manifest =
    json.decode(plan_text).points, json.decode(fs.read(template .. "/run.json"))
  local journals = tables.map(JOURNALS, function(name)
    return text.split(assert(fs.read(template .. name)), "\n")
  end)
  for _, line in ipairs(journals[1]) do
    for _, trial in ipairs(json.decode(line).trials or {}) do
      declared[trial[1]] = points[trial[2]]
    end
  end
  return function(home, night, edit, fields)
    local own = tables.merge(manifest, { created = M.FIRST + (night - 1) * 86400 }, fields)
    own.run = own.run == manifest.run and ("%s-%03d"):format(own.name, night) or own.run
    own.job_name = own.run
    local dir = home .. "/" .. own.run
    save(dir .. "/plan.json", plan_text)
    for index, lines in ipairs(journals) do
      local edited = tables.map(lines, function(line)
        local event = line:find('"event":"verdict"', 1, true) and json.decode(line)
        if event and event.detail then
          edit(event.detail, declared[event.trial], event)
        end
        return (event and json.encode(event) or line) .. "\n"
      end)
      save(dir .. JOURNALS[index], table.concat(edited))
    end
    save(dir .. "/run.json", json.encode(own))
    return dir
  end
end

-- Returns a factor around 1 with a normal distribution, from Lua's seeded generator.
function M.noise(deviation)
  local radius = math.sqrt(-2 * math.log(1 - math.random()))
  return 1 + deviation * radius * math.cos(2 * math.pi * math.random())
end

return M
