-- An acceptance run of many nodes with eight GPUs each. It runs locally, with a repetition for each
-- node, and its journal is then given the nodes' names.
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"

local M = {}

-- Node 2 has old firmware, and GPU 5 of node 7 is slow. GPU 3 of node 9 fails among much other
-- output. Nodes 11 and 12 lack the burn. The rates of the others are 50001 to 50008.
M.SUITE = [==[
local N = "n=$TIDEMARK_TRIAL_REPETITION\n"
local function check(fields)
  fields.acceptance, fields.repeats = fields.acceptance or true, NODES
  fields.run = N .. fields.run
  return fields
end
local function by_gpu(output)
  local metrics = {}
  for gpu, rate in output:gmatch("GPU (%d) rate (%d+)") do
    local key = { gpu = tonumber(gpu) }
    table.insert(metrics, { name = "rate", key = key, value = tonumber(rate), better = "higher" })
  end
  local fault = output:match("GPU %d <b>FAULTY")
  return { metrics = metrics, status = fault and "failed" or nil, message = fault }
end
return tm.suite {
  name = "cluster",
  { id = "inventory", recipe = check {
    acceptance = { compare = { "firmware", "copy" } },
    record = {
      firmware = N .. "((n == 2)) && echo '96.1' || echo 96.2",
      gpu_ids = N .. 'for g in {0..7}; do echo "$g, S$n-$g, GPU-$n-$g, 0000:0$g"; done',
    },
    run = "((n == 4)) && echo copy 31.5 || echo copy 55.25",
    metrics = { copy = { match = "copy (.+)", unit = "GB/s", better = "higher" } },
  } },
  { id = "burn", recipe = check {
    run = "((n < " .. NODES - 1 .. [[)) || { echo "not tested: it's absent" >&2; exit 1; }
for g in {0..7}; do
  ((n == 9 && g == 3)) && echo "GPU 3 <b>FAULTY"
  ((n == 7 && g == 5)) && echo "GPU 5 rate 41234" || echo "GPU $g rate $((50001 + g))"
  printf 'step %d\n' {1..20}
done]],
    parse = by_gpu,
    expect = { { metric = "rate", min = 45000 } },
  } },
}
]==]

-- The nodes beyond these are copies of the first, since running them all would take long.
local REAL = 12

local function place(verdict, node)
  local host = ("n%03d"):format(node)
  verdict.detail.hosts, verdict.detail.hardware[1].host = { host }, host
  verdict.job = tostring(7000 + node)
  return json.encode(verdict)
end

function M.run(box, nodes, suite)
  box:write("suite.lua", ((suite or M.SUITE):gsub("NODES", REAL)))
  box:tidemark("run", "suite.lua", "--dir=run", "-j2")
  local declared, last_id = {}, 0
  for _, line in ipairs(box:lines("run/drivers/0001/journal.jsonl")) do
    local event = json.decode(line)
    for _, trial in ipairs(event.trials or {}) do
      declared[trial[1]] = { member = event.member, point = trial[2], node = trial[3] }
      last_id = math.max(last_id, trial[1])
    end
  end
  local journal, lines = "run/drivers/0002/journal.jsonl", {}
  for _, line in ipairs(box:lines(journal)) do
    local event = json.decode(line)
    local trial = event.event == "verdict" and declared[event.trial]
    table.insert(lines, trial and place(event, trial.node) or line)
    for node = REAL + 1, trial and trial.node == 1 and nodes or 0 do
      last_id = last_id + 1
      event.trial = last_id
      local trials = { { last_id, trial.point, node } }
      tables.extend(lines, {
        json.encode({ event = "declare", member = trial.member, trials = trials }),
        json.encode({ event = "submit", jobs = { { last_id } }, name = "c" .. last_id, time = 1 }),
        place(event, node),
      })
    end
  end
  box:write(journal, table.concat(lines, "\n") .. "\n")
end

return M
