-- Follows docs/tutorial.md, whose last part needs a cluster.
local cluster = require "spec.support.cluster"
local follow = require "spec.manual.follow"
local pages = require "spec.manual.pages"
local tables = require "tidemark.util.tables"

local TUTORIAL = pages.read("docs/tutorial.md")

local function steps(on_cluster)
  return tables.filter(pages.steps(TUTORIAL), function(step)
    return (step.heading == "On a cluster") == on_cluster
  end)
end

describe("the tutorial", function()
  it("works on this machine", function()
    local box = follow.local_sandbox()
    finally(function()
      box:remove()
    end)
    follow.page(box, TUTORIAL, steps(false))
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
    follow.page(box, TUTORIAL, steps(true))
  end)
end)
