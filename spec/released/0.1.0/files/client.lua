-- Prints what each method of the Slurm client gives.
local tm = require "tidemark"

local slurm = tm.slurm { partition = "all" }
local held = assert(slurm:submit { body = "true", time = "5m", sbatch = { "--begin=now+1hour" } })
local answers = { submit = held }

answers.find_job = assert(slurm:find_job(held))
answers.extend = assert(slurm:extend(held, "1m"))
answers.cancel = assert(slurm:cancel(held))
answers.wait = assert(slurm:wait(slurm:submit { body = "exit 3", time = "1m" }))
for name in
  ([[health_check nodes totals cpus_per_node gpus_per_node memory_per_node total_cpus
  total_gpus total_memory total_nodes]]):gmatch("%S+")
do
  answers[name] = assert(slurm[name](slurm))
end
print(tm.json.encode(answers))
