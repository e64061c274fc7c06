local devices = require "tidemark.run.measure.devices"
local sampled = require "spec.support.sampled"

local M = {}

local function seed(source, csv)
  return sampled.ten_seconds(function(second)
    return second % 2 == 0 and csv:format(second * 1000) or nil
  end, source)
end

M.seeds = {
  "visible nvidia 0,GPU-a1\n" .. seed("nvidia", sampled.gpus({ "1%d.5 W", "[N/A]" }, "0x24")),
  seed("amd", 'gpu,clk,socket_power,hbm_thermal_accumulated\n0,"[1, 2]",550,%d'),
  seed("rapl", "device,counter,range\npackage0,%d,9000\ndram0,,"),
  seed("cray", "device,counter,startup\nenergy,%d,1"),
}

function M.check(bytes)
  local figures = devices.read(bytes, {})
  assert(figures[1] or figures.why, "it needs a device or a reason")
  for _, device in ipairs(figures.why and {} or figures) do
    assert((device.joules == nil) ~= (device.why == nil), "it needs a figure or a reason")
    assert(not device.joules or device.joules > 0 and device.joules < math.huge, "a wild figure")
    assert(not device.is_hot_whole or device.hot >= 0 and device.hot <= figures.seconds)
  end
end

return M
