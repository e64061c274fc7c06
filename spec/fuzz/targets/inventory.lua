-- The answers of nvidia-smi, as the inventory of the library gpu-acceptance reads them.
local nvidia_smi = dofile("recipes/gpu-acceptance/_nvidia_smi.lua")

local M = {}

M.seeds = {
  "GPU 0: H100 (UUID: GPU-1)\nGPU 1: H100 (UUID: GPU-2)\n"
    .. "field pcie.link.width.current: 16;8\nfield pcie.link.width.max: 16;16\n"
    .. "field ecc.errors.uncorrected.volatile.total: 0;[N/A]\nfield remapped_rows.pending: No;No\n"
    .. "nvlinks:\nGPU 0: H100\n\t Link 0: 26.562 GB/s\n\t Link 1: <inactive>\n",
}

function M.check(bytes)
  local result = nvidia_smi.parse(bytes)
  assert(result.metrics or result.message, "it needs figures or a reason")
  for _, metric in ipairs(result.metrics or {}) do
    assert(math.abs(metric.value) < math.huge, "a wild figure")
  end
end

return M
