-- CloudAI's files for specs, from what differs between them.
local M = {}

function M.test(name, template, rest)
  local head = 'name = "%s"\ndescription = "a test"\ntest_template_name = "%s"\n'
  return head:format(name, template) .. rest .. "\n"
end

-- Takes what stands above the cases, and then each case.
function M.scenario(head, ...)
  return head .. "\n[[Tests]]\n" .. table.concat({ ... }, "\n[[Tests]]\n") .. "\n"
end

function M.system(rest)
  local head = 'name = "lab"\nscheduler = "slurm"\ninstall_path = "install"\noutput_path = "out"\n'
  return head .. rest .. "\n"
end

return M
