local request = require "tidemark.recipe.request"

describe("a request", function()
  it("asks for cpus_per_node as a share of each task, where that is exact", function()
    for _, case in ipairs({
      { { tasks = 1 }, share = 4 },
      { { tasks_per_node = 2 }, share = 2 },
      { { count = 2, tasks = 2, cpus_per_task = 2 }, share = 4 },
      { { cpus_per_task = 3 }, share = 4 },
      { {} },
      { { cpus_per_task = 2 } },
      { { tasks_per_node = 2, cpus_per_task = 3 } },
      { { tasks_per_node = 3, exclusive = true } },
      { { tasks_per_node = 3 }, may_lack = true },
      { { count = 2, tasks = 3 }, may_lack = true },
      { { tasks = 8 }, may_lack = true },
    }) do
      local wanted = case[1]
      wanted.cpus_per_node = 4
      local flags = table.concat(request.flags(wanted), " ")
      local asked = tonumber(flags:match("%-%-cpus%-per%-task=(%d+)"))
      assert.equal(case.share or wanted.cpus_per_task, asked, flags)
      assert.equal(case.may_lack or false, request.may_lack_cpus(wanted), flags)
    end
  end)

  it("counts the tasks of --ntasks-per-gpu", function()
    local flags = { "--ntasks-per-gpu=2" }
    assert.equal(6, request.task_count({ gpus = 3, sbatch = flags }))
    assert.equal(12, request.task_count({ count = 2, gres = "gpu:3", sbatch = flags }))
    assert.equal("tasks_per_node", (request.contradiction({ tasks_per_node = 2, sbatch = flags })))
  end)
end)
