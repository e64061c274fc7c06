-- DCGM's diagnosis needs nv-hostengine on each node. Level 1 tests no hardware; level 3 adds the
-- stress tests. Its exit code is ignored, since a setting such as persistence mode can spoil it.
local common = require "_common"
local tm = require "tidemark"

local TIMES = { "10m", "30m", "2h", "4h" }

return tm.recipe {
  description = "DCGM's diagnosis finds no fault in any GPU",
  tags = { "node" },
  acceptance = { compare = {} },
  params = common.params { level = 2 },
  nodes = common.EACH_NODE,
  resources = common.whole_nodes(function(p)
    return TIMES[p.level] or "4h"
  end),
  modules = common.MODULES,
  container = common.container,
  run = common.needs("dcgmi") .. "dcgmi diag -r {{level}} -j 2>&1 || true",
  parse = "dcgm",
}
