local slurm = require("tidemark.core").slurm

describe("slurm.topology", function()
  it("reads a tree with two spines, a node on two leaves and a short branch", function()
    local printed = [[
SwitchName=top Level=2 LinkSpeed=1 Nodes=cpu[01-03],gpu01 Switches=spine[1-2],lone
SwitchName=l1 Level=0 LinkSpeed=1 Nodes=cpu[01-02]
SwitchName=l2 Level=0 LinkSpeed=1 Nodes=cpu[02-03]
SwitchName=lone Level=0 LinkSpeed=1 Nodes=gpu01
SwitchName=spine1 Level=1 LinkSpeed=1 Nodes=cpu[01-03] Switches=l[1-2]
SwitchName=spine2 Level=1 LinkSpeed=1 Nodes=cpu[01-03] Switches=l[1-2]
]]
    local expected = {
      cpu01 = { "l1", "spine1,spine2", "top" },
      cpu02 = { "l1,l2", "spine1,spine2", "top" },
      cpu03 = { "l2", "spine1,spine2", "top" },
      gpu01 = { "lone", "top" },
    }
    assert.same(expected, slurm.topology(printed))
    assert.same(expected, slurm.topology((printed:gsub("\n", "\r\n"))))
  end)

  it("reads blocks, with the larger ones above them", function()
    local printed = [[
BlockName=b1 BlockIndex=0 Nodes=n1 BlockSize=1
BlockName=b2 BlockIndex=1 BlockSize=1
BlockName=b3 BlockIndex=2 Nodes=n3 BlockSize=1
AggregatedBlock=b[1-2] BlockIndex=4 Nodes=n1 BlockSize=2
AggregatedBlock=b[1-3] BlockIndex=5 Nodes=n[1,3] BlockSize=4
AggregatedBlock=b[3-4] BlockIndex=6 Nodes=n3 BlockSize=2]]
    local expected = { n1 = { "b1", "b[1-2]", "b[1-3]" }, n3 = { "b3", "b[3-4]", "b[1-3]" } }
    assert.same(expected, slurm.topology(printed))
  end)

  it("finds no switch in a ring, a torus, a notice or nothing", function()
    for _, printed in ipairs({
      "RingName=r0 Nodes=n[1-4] RingSize=4\n",
      "TorusName=t Dims=2x2x1 Nodes=n[1-4]\n  TorusName=t PlacementDims=1x1x1(1) Anchors=4\n",
      "CLUSTER: other\n\n",
      "",
    }) do
      assert.same({}, slurm.topology(printed))
    end
  end)

  it("names the line that it cannot read, or that exceeds a limit", function()
    local first = "SwitchName=a Level=0 Nodes=n1\n"
    for line, cause in pairs({
      ["SwitchName=b Nodes=n2"] = "row 2 has no number for its level",
      ["SwitchName=b Level=0 Nodes=n[2-"] = "row 2 has a bad host list",
      [("SwitchName=%s Level=0 Nodes=n1"):format(("b"):rep(16383))] = "row 2 gives a host more",
    }) do
      local topology, message = slurm.topology(first .. line)
      assert.is_nil(topology)
      assert.matches(cause, message, 1, true)
    end
  end)

  it("refuses more than 4,194,304 hosts in all #slow", function()
    local lines = {}
    for level = 1, 4097 do
      lines[level] = ("SwitchName=s Level=%d Nodes=n[1-1024]\n"):format(level)
    end
    assert.matches("^row 4097 brings the hosts", select(2, slurm.topology(table.concat(lines))))
  end)

  it("gives back any tree, in whatever order its lines come", function()
    math.randomseed(16)
    for _ = 1, 100 do
      local expected, members, lines = {}, {}, {}
      local depth, fan = math.random(4), math.random(2, 4)
      for number = 1, math.random(60) do
        local host, position = ("n%02d"):format(number), math.random(0, 40)
        expected[host] = {}
        for level = 0, depth - 1 do
          local name = ("s%d-%d"):format(level, position)
          local line = ("SwitchName=%s Level=%d LinkSpeed=1 Nodes="):format(name, level)
          if not members[line] then
            members[line] = {}
            table.insert(lines, math.random(#lines + 1), line)
          end
          table.insert(members[line], host)
          expected[host][level + 1], position = name, position // fan
        end
      end
      for index, line in ipairs(lines) do
        lines[index] = line .. slurm.compress_hosts(members[line])
      end
      assert.same(expected, slurm.topology(table.concat(lines, "\n")))
    end
  end)
end)
