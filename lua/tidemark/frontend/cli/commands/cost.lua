local M = { summary = "Charge-back, billing weights, fair share and plugins, for all jobs." }

M.examples = [[
  tidemark cost usage --all-users --since 2027-01-01 --until 2027-02-01 --by account
  tidemark cost weights 'cpu[01-12]=5000' 'gpu[01-12]=10000'
  tidemark cost fairshare --weights CPU=1,GRES/gpu=10
  tidemark cost plugin --site prices.lua > job_submit.lua
  tidemark cost annotate --since 2027-01-01 --apply]]

M.flags = {}

M.topics = { "usage", "weights", "fairshare", "plugin", "annotate" }

return M
