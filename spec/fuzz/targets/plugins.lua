-- What a submitter can put before the plugins of slurmctld: a line of NAME=VALUE for each field.
-- An error would let the job through unpriced, and past the site's limit.
local completion = require "tidemark.cost.portable.completion"
local json = require("tidemark.core").json
local submit = require "tidemark.cost.portable.submit"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local TEXTS = tables.set(
  text.split(
    "gres tres_per_job tres_per_node tres_per_task tres_per_socket cpus_per_tres mem_per_tres "
      .. "licenses array_inx tres_fmt_alloc_str",
    " "
  )
)

local TERMS = {}
for tres in ("cpu mem gres/gpu gres/gpu:a100 gres/shard license/x"):gmatch("%S+") do
  TERMS[#TERMS + 1] = { tres = tres, weight = 2 }
end

local NODE = { cpus = 8, gpus = 2, mib = 4096, sockets = 2 }

local SETTINGS = {
  rules = { { unit = "EUR", terms = TERMS, combine = "sum" } },
  partitions = { p = { cpu_node = NODE, gpu_node = NODE, gpu_types = { "a100", "v100" } } },
  limit = { EUR = 1e6 },
}

local OFFERED = { p = { flag_default = 1, default_time = 60, max_time = 60 } }

local M = {}

M.seeds = {
  "tres_per_node=gres:gpu:a100:2,gres/shard=3k\ntres_per_job=gres/gpu=4\nnum_tasks=4\n"
    .. "cpus_per_tres=gres:gpu:3\nmem_per_tres=gpu:100\nlicenses=x:2,y@db*3\narray_inx=0-15:4,20%2",
  "gres=gpu\ntres_per_task=cpu=2,gres/gpu:v100=1\ntres_per_socket=gpu:1\nmin_nodes=2\nshared=0",
  "tres_fmt_alloc_str=cpu=4,mem=62.5G,node=1,billing=9,gres/gpu=1,gres/gpu:a100=1,license/x=2",
}

local function job_of(bytes)
  local job = {}
  for name, value in bytes:gmatch("([%w_]+)=([^\n]*)") do
    if TEXTS[name] then
      job[name] = value
    elseif name:find("^[mnps]%a*_") or name == "shared" then
      job[name] = tonumber(value:match("^%d%d?%d?%d?%d?$"))
    end
  end
  return job
end

local function check_submission(job)
  local said
  local slurm = {
    log_user = function(_, message)
      said = message
    end,
  }
  if not submit.on_submit(slurm, SETTINGS, job, OFFERED) then
    assert(not said:find("nan") and not said:find("inf") and not said:find("%-"), said)
  end
end

local function check_completion(job)
  local record = { partition = "p", start_time = 1, end_time = 61, job_id = 1 }
  record.tres_fmt_alloc_str = job.tres_fmt_alloc_str
  local slurm = {
    log_info = function(_, line)
      assert(json.decode(line), line)
    end,
  }
  completion.on_end(slurm, SETTINGS, record)
end

function M.check(bytes)
  check_submission(job_of(bytes))
  check_completion(job_of(bytes))
end

return M
