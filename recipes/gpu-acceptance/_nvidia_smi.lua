-- Asks nvidia-smi about each GPU's links and memory errors, and reads its answers.
local M = {}

-- Each field has a query of its own, since a driver refuses a whole query for one field that it
-- lacks. Older drivers have the remapped rows under another flag.
M.SCRIPT = [[
nvidia-smi -L
for field in pcie.link.width.current pcie.link.width.max gpu_recovery_action \
  ecc.errors.uncorrected.volatile.total ecc.errors.uncorrected.aggregate.total \
  ecc.errors.corrected.volatile.total ecc.errors.corrected.aggregate.total \
  retired_pages.single_bit_ecc.count retired_pages.double_bit.count retired_pages.pending \
  remapped_rows.correctable remapped_rows.uncorrectable remapped_rows.pending remapped_rows.failure
do
  values=$(nvidia-smi --query-gpu=$field --format=csv,noheader 2>&1) ||
    values=$(nvidia-smi --query-remapped-rows=$field --format=csv,noheader 2>&1) || continue
  echo "field $field: $(echo "$values" | paste -sd ';')"
done
echo "nvlinks:"
nvidia-smi nvlink -s 2>&1 || true]]

-- Any other value of these says that the GPU needs a reset or a repair.
local SOUND = {
  gpu_recovery_action = "None",
  ["retired_pages.pending"] = "No",
  ["remapped_rows.pending"] = "No",
  ["remapped_rows.failure"] = "No",
}

local RETIRED = {
  "retired_pages.single_bit_ecc.count",
  "retired_pages.double_bit.count",
  "remapped_rows.correctable",
  "remapped_rows.uncorrectable",
}

-- No value of nvidia-smi is longer, and a longer number could be too large.
local LONGEST_VALUE = 80

local function is_absent(value)
  return value:find("N/A") or value:find("Not Supported") or value:find("Deprecated")
end

---@class InventoryGpu
---@field fields table<string, number>
---@field links? integer
---@field speed? number  of its slowest link

---@return InventoryGpu[] gpus
---@return string? fault
local function read_fields(listing)
  local gpus, fault = {}, nil
  for _ in ("\n" .. listing):gmatch("\nGPU %d+: ") do
    gpus[#gpus + 1] = { fields = {} }
  end
  for field, values in listing:gmatch("\nfield (%S+): ([^\n]*)") do
    local number = 0
    for value in values:gmatch("[^;]+") do
      value = value:sub(1, LONGEST_VALUE):match("^%s*(.-)%s*$")
      local is_sound = value == SOUND[field] or not SOUND[field] and value:find("^%d+$")
      local is_known_fault = not (is_sound or is_absent(value) or value:find("Permission"))
      fault = fault or is_known_fault and ("GPU %d reports %s = %s"):format(number, field, value)
      number = number + 1
      if gpus[number] then
        gpus[number].fields[field] = is_sound and tonumber(value) or nil
      end
    end
  end
  return gpus, fault or nil
end

---A GPU that the answer leaves out gets no count, since the query itself may have failed.
local function read_links(gpus, links)
  local gpu
  for line in links:gmatch("[^\n]+") do
    local number, speed = line:match("^GPU (%d+): "), line:match("^%s*Link %d+: ([%d.]+) GB/s")
    if number then
      gpu = gpus[tonumber(number) + 1] or {}
      gpu.links = 0
    end
    speed = speed and #speed <= LONGEST_VALUE and tonumber(speed)
    if gpu and speed then
      gpu.links, gpu.speed = gpu.links + 1, math.min(speed, gpu.speed or speed)
    end
  end
end

---The count since the driver was loaded is part of the lifetime's, but a GPU may keep only one.
local function errors_of(gpu, kind)
  local recent = gpu.fields[("ecc.errors.%s.volatile.total"):format(kind)]
  local ever = gpu.fields[("ecc.errors.%s.aggregate.total"):format(kind)]
  return (recent or ever) and math.max(recent or 0, ever or 0)
end

local function retired_of(gpu)
  local sum
  for _, field in ipairs(RETIRED) do
    sum = gpu.fields[field] and (sum or 0) + gpu.fields[field] or sum
  end
  return sum
end

---@param output string  of the script
---@return table result  as a recipe's `parse` returns it
function M.parse(output)
  local listing, links = output:match("^(.-)\nnvlinks:(.*)$")
  if not listing then
    return { is_unreadable = true, message = "the answers of nvidia-smi are cut short" }
  end
  local gpus, fault = read_fields(listing)
  if fault then
    return { status = "failed", message = fault }
  end
  read_links(gpus, links)
  local metrics, unknown = { { name = "gpus", value = #gpus, hidden = true } }, nil
  for index, gpu in ipairs(gpus) do
    local function add(name, value, better, unit)
      local key = { gpu = index - 1 }
      metrics[#metrics + 1] = value
        and { name = name, value = value, key = key, better = better, unit = unit, hidden = true }
    end
    local width, widest = gpu.fields["pcie.link.width.current"], gpu.fields["pcie.link.width.max"]
    local lost, uncorrected = width and widest and widest - width, errors_of(gpu, "uncorrected")
    add("pcie_width", width, "higher")
    add("pcie_lanes_lost", lost)
    add("nvlinks", gpu.links, "higher")
    add("nvlink_speed", gpu.speed, "higher", "GB/s")
    add("uncorrected_errors", uncorrected)
    add("corrected_errors", errors_of(gpu, "corrected"), "lower")
    add("retired_memory", retired_of(gpu), "lower")
    local lack = not lost and "PCIe width" or not uncorrected and "memory errors; is ECC off?"
    unknown = unknown or lack and ("GPU %d does not report its %s"):format(index - 1, lack)
  end
  return { metrics = metrics, unranked = unknown or nil }
end

return M
