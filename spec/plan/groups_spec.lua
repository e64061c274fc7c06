local folders = require "tidemark.run.store.folder"
local pins_of = require("tidemark.plan.node_groups").pins
local planning = require "spec.plan.planning"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local SCONTROL = [[
#!/bin/sh
case $* in
  *partitions) printf 'PartitionName=%s State=UP\n' 'all Default=YES' 'racked Topology=racks' ;;
  *nodes)
    for n in $(seq "${NODES:-9}"); do
      [ "n$n" = "$DRAINED" ] && state='IDLE+DRAIN Reason=fan' || state=IDLE
      echo "NodeName=n$n CPUTot=8 RealMemory=1024 Partitions=all,racked State=$state"
    done ;;
  *topology)
    [ -z "$COMPLAINT" ] || { echo "$COMPLAINT" >&2; exit 0; }
    echo 'SwitchName=l1 Level=0 LinkSpeed=1 Nodes=n[1-4]'
    echo 'SwitchName=l2 Level=0 LinkSpeed=1 Nodes=n[5-8]'
    echo 'SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-8] Switches=l[1-2]' ;;
  *racks) echo 'BlockName=r1 BlockIndex=0 Nodes=n[1-9] BlockSize=9' ;;
esac
]]

describe("an entry with groups", function()
  local desk
  before_each(function()
    desk = planning.new()
    desk:write("scontrol", SCONTROL, { executable = true })
  end)
  after_each(function()
    desk:remove()
  end)

  local function plan(entry)
    return desk:plan(('run = "x", nodes = { %s }'):format(entry))
  end

  local function refusal(entry, ...)
    return desk:refusal(('run = "x", nodes = { %s }'):format(entry), ...)
  end

  -- The hosts of each point, or why it is skipped.
  local function shown(entry)
    local found = plan(entry)
    local skips = planning.column(found, "skipped")
    for index, hosts in ipairs(planning.column(found, "nodes", "hosts")) do
      skips[index] = skips[index] or text.hosts(hosts)
    end
    return skips
  end

  it("covers the nodes that are left over with a group that overlaps", function()
    assert.same({ "n[1-4]", "n[5-8]", "n[6-9]" }, shown "groups = 4")
    assert.same({ "n[1-3]", "n[4-6]", "n[7-9]", "n[1-9]" }, shown 'groups = { 3, "all" }')
  end)

  it("keeps the ids of the other groups when a node is drained", function()
    local before = planning.column(plan "groups = 3", "id")
    desk.env.DRAINED = "n2"
    local after = planning.column(plan "groups = 3", "id")
    assert.same({ before[2], before[3] }, { after[1], after[2] })
    local drained = "n2 is drained (fan)"
    local expected = { "n[4-6]", "n[7-9]", "n[1,3-4]", drained, "n[1,3-9]", drained }
    assert.same(expected, shown 'groups = { 3, "all" }')
  end)

  it("stays within a switch or crosses switches, and names the nodes that cannot", function()
    local lone = "n9 is under no switch"
    local within = { "n[1-3]", "n[5-7]", "n[2-4]", "n[6-8]", lone }
    assert.same(within, shown 'groups = 3, within = "switch"')
    assert.same({ "n[1-2,5-6]", "n[3-4,7-8]", lone }, shown 'groups = 4, across = "switch"')
    assert.same({ "n[1-4]", "n[5-8]", lone }, shown 'groups = "all", within = "switch"')
    assert.equal(12 + 1, #shown 'pairs = "all", within = "switch"')
    assert.equal(16 + 1, #shown 'pairs = "all", across = "switch"')
    local said = shown 'groups = 4, within = "switch", nodelist = "n[1-5]"'
    assert.same({ "n[1-4]", "n5 has fewer than 3 partners under l2" }, said)
    local both = '{ groups = 4, within = "switch" }, { groups = 4, across = "switch" }'
    assert.equal(6, #shown(both))
  end)

  it("takes its partition's own topology, and the site's before any", function()
    assert.same({ "n[1-9]" }, shown 'groups = "all", within = "switch", partition = "racked"')
    desk:site "topology = function(host) return host:byte(2) % 2 end"
    assert.same({ "n[1,3,5,7,9]", "n[2,4,6,8]" }, shown 'groups = "all", within = "switch"')
    desk:site 'topology = function(host) return { "leaf", host < "n3" and "a" or "b" } end'
    assert.same({ "n[1-2]", "n[3-9]" }, shown 'groups = "all", within = "switch"')
  end)

  it("is refused if the site's function fails, or gives no name", function()
    desk:site "topology = function(host) return host.rack.name end"
    assert.matches("site.lua:1: attempt to index", refusal "groups = 2")
    desk:site "topology = function() return true end"
    assert.matches("site.lua:1: topology.n1: expected", refusal "groups = 2")
  end)

  it("is refused where it can make no group", function()
    for entry, complaint in pairs({
      ["groups = { 2, 16 }"] = "groups: a group needs 16 nodes, and this entry has 9 in service",
      ['groups = 5, within = "switch"'] = "but no switch has that many of them",
      ['groups = 2, across = "switch", nodelist = "n[1-4]"'] = "they are not spread over switches",
      ["groups = 1"] = "from 2 up",
      ["groups = 2, count = 4"] = "groups sets the count itself",
      ['groups = 2, pairs = "all"'] = "give groups or pairs, not both",
      ['groups = 2, within = "switch", across = "switch"'] = "give within or across, not both",
      ['pairs = "ring", across = "switch"'] = "say groups = 2",
      ['count = 2, within = "switch"'] = "add groups = N or pairs",
    }) do
      assert.matches(complaint, refusal(entry), 1, true)
    end
  end)

  it("needs a topology only for within and across", function()
    desk.env.COMPLAINT = "scontrol: error: No topology information available"
    assert.matches("r.lua:1: nodes.within: neither Slurm", refusal 'groups = 2, within = "switch"')
    -- scontrol exits with 0 after this too.
    desk.env.COMPLAINT = "slurm_load_topo error: Unable to contact slurm controller"
    local result = desk:tidemark("plan", "r.lua")
    assert.not_equal(0, result.code)
    assert.matches(desk.env.COMPLAINT, result.stderr, 1, true)
    assert.equal(3, #shown "groups = 3")
  end)

  it("shares a script among a great many pairs only if their jobs are the same", function()
    desk.env.NODES = "46"
    desk:write("sbatch", "#!/bin/sh\necho 'Invalid account' >&2\nexit 1\n", { executable = true })
    local commands = 'scontrol = "./scontrol", sbatch = "./sbatch", squeue = "true"'
    desk:write("site.lua", ('return { commands = { %s, sacct = "true" } }'):format(commands))
    local recipe = desk:recipe [[nodes = { pairs = "all" }, pack = true,
      run = function(p) return p.nodes.hosts[1] == "n2" and "echo two" or "echo other" end,
      params = { unused = { 1, 2 } }]]
    desk:tidemark("run", recipe, "--dir", "out", "--detach")
    local folder, scripts = folders.open(desk:path("out")), {}
    local points = folder:plan().points
    for _, point in ipairs(points) do
      local path = "out/" .. folder:script(point)
      scripts[path] = scripts[path] or desk:read(path):match("echo %a+")
      assert(scripts[path] == (point.nodes.hosts[1] == "n2" and "echo two" or "echo other"))
    end
    assert.same({ 2 * 1035, 1000 + 2 * 44 }, { #points, #tables.keys(scripts) })
  end)

  it("is planned with no cluster in reach, without its hosts", function()
    desk:unplug()
    local found = plan 'groups = { 2, 8, "all" }, across = "switch"'
    assert.same({ 2, 8, 2 }, planning.column(found, "nodes", "count"))
  end)
end)

describe("pins", function()
  local function cluster(count, leaf_of, is_drained)
    local nodes, topology = {}, {}
    for index = 1, count do
      local usable = not (is_drained and is_drained())
      nodes[index] = { name = "n" .. index, usable = usable, condition = "drained" }
      topology["n" .. index] = { "l" .. leaf_of(index), "top" }
    end
    return nodes, topology
  end

  -- A new round begins wherever a host comes again.
  local function count_rounds(pins)
    local rounds, is_busy = 1, {}
    for _, pin in ipairs(pins) do
      if is_busy[pin.hosts[1]] or is_busy[pin.hosts[2]] then
        rounds, is_busy = rounds + 1, {}
      end
      is_busy[pin.hosts[1]], is_busy[pin.hosts[2]] = true, true
    end
    return rounds
  end

  it("of all pairs have each pair once, in the fewest rounds", function()
    for count = 2, 33 do
      local pins = pins_of(cluster(count, math.abs), { pairs = "all" })
      local distinct = tables.group(pins, function(pin)
        assert.is_true(tonumber(pin.hosts[1]:sub(2)) < tonumber(pin.hosts[2]:sub(2)))
        return table.concat(pin.hosts, "+")
      end)
      assert.same({ count * (count - 1) // 2, #pins }, { #pins, #distinct })
      assert.equal(count - 1 + count % 2, count_rounds(pins))
    end
    local nodes, topology = cluster(32, function(index)
      return (index - 1) // 8
    end)
    local division = { pairs = "all", within = "switch", topology = topology }
    assert.equal(7, count_rounds(pins_of(nodes, division)))
  end)

  it("of groups are distinct, whole and placed as asked, and leave no node out", function()
    math.randomseed(16)
    for _ = 1, 600 do
      local leaves, size = math.random(5), math.random(2, 7)
      local nodes, topology = cluster(math.random(40), function()
        return math.random(math.random(leaves))
      end, function()
        return math.random() < 0.15
      end)
      local field = ({ "within", "across", "neither" })[math.random(3)]
      local pins = pins_of(nodes, { groups = size, [field] = "switch", topology = topology })
      local fates, seen = {}, {}
      for _, pin in ipairs(pins) do
        local key = table.concat(pin.hosts, "+")
        assert(not seen[key] and #tables.keys(tables.set(pin.hosts)) == (pin.skip and 1 or size))
        assert(pin.skip or pin.span == (({ within = 1, across = 2 })[field] or pin.span))
        seen[key] = true
        for _, host in ipairs(pin.hosts) do
          assert(not fates[host] or fates[host] == "run" and not pin.skip)
          fates[host] = pin.skip and "skipped" or "run"
        end
      end
      local usable = tables.filter(nodes, tables.field("usable"))
      for _, node in ipairs(nodes) do
        local near = #tables.filter(usable, function(other)
          return topology[other.name][1] == topology[node.name][1]
        end)
        local can_run = (field == "within" and near or #usable) >= size
          and (field ~= "across" or near < #usable)
        assert.equal(node.usable and can_run and "run" or "skipped", fates[node.name])
      end
    end
  end)
end)
