-- How often an acceptance blames a sound node, and how often it passes a slow GPU, by seeded
-- simulation. One GPU of each cluster is 10% slow, and all other nodes are sound.
package.path = "./?.lua;" .. package.path

local made_up = require "spec.results.made_up_checks"

local ROW = "%6s %6s %5s | %8s %11s %9s | %8s %11s"

---@param nodes integer
---@param noise number
---@param runs integer
local function print_row(nodes, noise, runs)
  local slow, sound = { accepted = 0, faulty = 0, untested = 0 }, { faulty = 0, untested = 0 }
  for _ = 1, runs do
    local verdict = made_up.judge(made_up.cluster(nodes, noise, 0.1))
    local status = verdict.nodes[1].status
    slow[status] = slow[status] + 1
    for kind, count in pairs(sound) do
      sound[kind] = count + verdict.counts[kind] - (status == kind and 1 or 0)
    end
  end
  local function each(count)
    return ("%.2f"):format(count / runs)
  end
  local of_slow = { each(slow.faulty), each(slow.untested), each(slow.accepted) }
  local of_sound = { each(sound.faulty), each(sound.untested) }
  local cells = table.move(of_sound, 1, 2, 4, of_slow)
  print(ROW:format(nodes, ("%.1f%%"):format(100 * noise), runs, table.unpack(cells)))
end

return function()
  math.randomseed(16)
  print(("%19s | %-30s | %s"):format("", "the slow node, share of runs", "sound nodes in a run"))
  print(
    ROW:format("nodes", "noise", "runs", "faulty", "not tested", "accepted", "faulty", "not tested")
  )
  for _, size in ipairs({ { 4, 200 }, { 32, 50 }, { 512, 10 } }) do
    for _, noise in ipairs({ 0.01, 0.015, 0.02 }) do
      print_row(size[1], noise, size[2])
    end
  end
end
