-- Follows docs/tutorial.md to the letter, and expects the lines that it shows.
local cluster = require "spec.support.cluster"
local fs = require "tidemark.util.fs"
local pages = require "spec.manual.pages"
local sandbox = require "spec.support.sandbox"

local ON_A_CLUSTER = "On a cluster"

-- Another gzip packs to other sizes, which also moves the columns.
local function shape(line)
  return (line:gsub("%d%d%d%d+", "N"):gsub("%+[%d.]+%%", "+N%%"):gsub("%s+", " "))
end

local function take_step(box, step)
  local result = box:run({ "bash", "-c", "exec 2>&1; " .. step.command })
  local context = ("$ %s\n%s"):format(step.command, result.stdout)
  assert.equal(step.code, result.code, context)
  local found = 0
  for line in result.stdout:gmatch("[^\n]+") do
    local wanted = step.shown[found + 1]
    if wanted and shape(line) == shape(wanted) then
      found = found + 1
    end
  end
  assert.is_nil(step.shown[found + 1], context)
end

-- Saves the files, and takes the steps that are for a cluster, or else the others.
local function follow(box, on_cluster)
  local taken = 0
  for _, block in ipairs(pages.read("docs/tutorial.md").blocks) do
    if block.language ~= "console" then
      box:write(assert(block.text:match("^%S+ (%S+)")), block.text)
    elseif (block.heading == ON_A_CLUSTER) == on_cluster then
      for _, step in ipairs(pages.transcript(block)) do
        take_step(box, step)
        taken = taken + 1
      end
    end
  end
  assert.is_true(taken > 0)
end

describe("the tutorial", function()
  it("works on this machine", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    box.env.PATH = sandbox.build .. ":" .. os.getenv("PATH")
    box.env.TIDEMARK_SITE = box:write("here.lua", 'return tm.site { backend = "local" }')
    follow(box, false)
    assert.matches("worse", box:read("report.html"))
    assert.matches("params.level", box:read("sizes.csv"))
  end)
end)

cluster.describe("the tutorial", function()
  it("works on Slurm", function()
    local box = cluster.sandbox()
    finally(function()
      box:remove()
    end)
    box.env.PATH = fs.dirname(box.program) .. ":" .. box.env.PATH
    follow(box, true)
  end)
end)
