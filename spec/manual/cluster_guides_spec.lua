-- Follows the pages whose commands need Slurm.
local cluster = require "spec.support.cluster"
local follow = require "spec.manual.follow"
local tools = require "spec.support.tools"

-- Each block has its own `it`, which skips where the cluster or the tools are missing.
local function declare(it, place)
  for _, page in ipairs(follow.pages_for(place)) do
    it(page.path, function()
      local box = cluster.sandbox()
      local ok, raised = pcall(follow.page, box, page)
      box:remove()
      assert(ok, raised)
    end)
  end
end

cluster.describe("on Slurm, the commands work as shown in", function()
  declare(it, "cluster")

  tools.describe("the page that needs Apptainer,", function()
    declare(it, "apptainer")
  end)
end)
